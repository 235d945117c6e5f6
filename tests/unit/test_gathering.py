"""Work that waits for more."""

import asyncio
import math
import time

from tritone.serving.gathering import Gathering


async def settle():
    for _ in range(5):
        await asyncio.sleep(0)


async def test_work_waits_only_in_a_busy_stage_and_goes_along_with_urgent_work():
    gathering = Gathering(interval=3600, margin=60)
    idle, busy = (asyncio.create_task(gathering.wait(math.inf)) for _ in range(2))
    await settle()
    assert idle.done() and not busy.done()
    urgent = asyncio.create_task(gathering.wait(time.monotonic() + 59))
    await settle()
    assert urgent.done() and busy.done()


async def test_work_goes_on_alone_after_the_interval():
    gathering = Gathering(interval=0.01, margin=0)
    await gathering.wait(math.inf)
    done, _ = await asyncio.wait([asyncio.create_task(gathering.wait(math.inf))], timeout=30)
    assert done
