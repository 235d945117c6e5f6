"""Work on a long text, which takes turns with other requests and stops when its task is cancelled."""

import asyncio
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")

_TURN_SECONDS = 0.02
# More threads would only take the GIL from the event loop.
_threads = ThreadPoolExecutor(2, thread_name_prefix="text")


async def in_turns(steps: Iterator[list[Item]]) -> list[Item]:
    """All that `steps` gives. It runs in a thread, and after each turn goes to the back of the queue."""
    found: list[Item] = []

    def turn() -> bool:
        deadline = time.monotonic() + _TURN_SECONDS
        for items in steps:
            found.extend(items)
            if time.monotonic() > deadline:
                return True
        return False

    while await asyncio.get_running_loop().run_in_executor(_threads, turn):
        pass
    return found
