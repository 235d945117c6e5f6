"""10,000 mixed requests, a tenth of them bad: every answer is right, and memory stays flat."""

import asyncio
import collections
import random
import time

import psutil
import pytest

from integration.test_errors import BAD
from support import ask, eventually, idle, recording, sentence, shared_bytes, snr, stubs
from tritone_client import AsyncClient

REQUESTS, ROUNDS, WARM_UP, CALLERS = 10_000, 10, 3, 16
MODELS = ["xtts", "xtts_stream", "xtts_live"] * 3 + ["xtts_ensemble"]


def good_requests(client):
    voices = [
        "",
        "noise-1",
        recording(),
        recording(pitch=200, kind="FLAC"),
        client.clone(recording(pitch=90)),
    ]
    for number in range(60):
        tokens = 1 + number % 3
        yield {
            "text": sentence(number) + '<break time="0.1s"/>And more.' * (number % 7 == 0),
            "pronunciations": {"Line": "row"} if number % 11 == 0 else None,
            "voice": voices[number % 5],
            "speed": 1.5 if number % 4 == 0 else 1.0,
            "seed": number,
            "min_tokens": tokens,
            "max_tokens": tokens,
        }


@pytest.mark.long
@pytest.mark.timeout(1800)
def test_soak(server, client, record_property):
    good = [(request, client.speak(**request).samples) for request in good_requests(client)]
    processes = [psutil.Process(server.process.pid), *stubs(server)]
    chance, counts, started = random.Random(0), collections.Counter(), time.monotonic()

    async def run(numbers):
        async def caller():
            for number in numbers:
                model = chance.choice(MODELS)
                if number % 10:
                    request, expected = chance.choice(good)
                    assert snr(await ask(aio, model, **request), expected) > 60, (model, request["text"])
                else:
                    change, kind, cause = chance.choice(BAD)
                    with pytest.raises(kind, match=cause):
                        await ask(aio, model, **{"text": "Hello.", "max_tokens": 1} | change)
                counts["good" if number % 10 else "bad"] += 1

        async with AsyncClient(server.address.grpc_url, timeout=120) as aio:
            await asyncio.gather(*(caller() for _ in range(CALLERS)))

    megabytes = []
    for _ in range(ROUNDS):
        asyncio.run(run(iter(range(REQUESTS // ROUNDS))))
        eventually(lambda: idle(server))
        each = [process.memory_info().rss // 10**6 for process in processes]
        megabytes.append(sum(each))
        elapsed = time.monotonic() - started
        print(f"{elapsed:.0f} s: {sum(each)} MB {each}, {shared_bytes(server):,} bytes shared", flush=True)
    record_property("megabytes", megabytes)
    assert counts == {"good": 9000, "bad": 1000}
    assert max(megabytes[WARM_UP:]) < megabytes[WARM_UP - 1] * 1.02
