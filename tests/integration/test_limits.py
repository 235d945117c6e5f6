"""Past a limit comes a refusal, and those who were accepted go on as before."""

import asyncio
import contextlib
import statistics
import time

import pytest

from support import (
    ask,
    copy_of,
    eventually,
    idle,
    joined,
    labelled,
    metric,
    metrics,
    recording,
    shared_bytes,
    snr,
)
from tritone.voices import MAX_REFERENCE_BYTES
from tritone_client import AsyncClient, Busy, TooLarge

SHORT = {"min_tokens": 12, "max_tokens": 12, "seed": 1}
TEXT = ["The first half is here. ", "The second half ", "comes later."]


def test_a_full_queue(server, client):
    expected = joined(client.stream(TEXT, **SHORT))

    async def run(model):
        go_on = asyncio.Event()

        async def writer():
            yield TEXT[0]
            yield TEXT[1]
            await go_on.wait()
            yield TEXT[2]

        async with AsyncClient(server.address.grpc_url, timeout=120) as aio:
            accepted = asyncio.gather(*(ask(aio, model, writer(), **SHORT) for _ in range(3)))
            await asyncio.to_thread(eventually, lambda: labelled(server, "open_requests", model=model) == 3)
            late = (ask(aio, model, TEXT, **SHORT) for _ in range(50))
            refused = await asyncio.gather(*late, return_exceptions=True)  # while the three are still open
            go_on.set()
            return refused, [*await accepted, await ask(aio, model, TEXT, **SHORT)]

    with copy_of(server, "xtts_live", "narrow", parameters={"max_requests": 3}) as model:
        refused, accepted = asyncio.run(run(model))
        eventually(lambda: labelled(server, "refusals_total", model=model, reason="busy") == 50, 10)
    assert {type(error) for error in refused} == {Busy}
    assert "limit of 3 open requests" in str(refused[0])
    assert min(snr(audio, expected) for audio in accepted) > 60


def test_references_over_the_limit_never_reach_the_cloner(server, client):
    def calls():
        return sum(metrics(server, 'nv_inference_request_failure{model="xtts_conditioning"'))

    before, shared = calls(), shared_bytes(server)
    with pytest.raises(TooLarge, match="128 MiB"):
        client.speak("Hello.", voice=[recording(), bytes(MAX_REFERENCE_BYTES)])
    assert calls() == before
    eventually(lambda: shared_bytes(server) < shared + MAX_REFERENCE_BYTES / 2, 10)


def test_the_queue_of_the_voice_store(server):
    async def run(model):
        async with AsyncClient(server.address.grpc_url, timeout=120) as aio:
            return await asyncio.gather(
                *(aio.voices(model=model) for _ in range(100)), return_exceptions=True
            )

    queue = {"default_queue_policy": {"max_queue_size": 1}}
    with copy_of(server, "xtts_voices", "brief", dynamic_batching=queue) as model:
        results = asyncio.run(run(model))
    errors = [result for result in results if isinstance(result, Exception)]
    assert {type(error) for error in errors} == {Busy}
    assert len(errors) < len(results)


@pytest.mark.parametrize("model", ["xtts_stream", "xtts_live"])
def test_a_client_that_stops_reading(server, client, model):
    """It is owed 20 MB, far more than gRPC's buffers hold. The other caller even shares its connection."""
    text, settings = 'Go.<break time="5s"/>' * 40, {"min_tokens": 1, "max_tokens": 1, "seed": 0}
    expected = client.speak(TEXT[0], **SHORT).samples
    eventually(lambda: idle(server))
    with contextlib.closing(client.stream(text, model=model, **settings)) as stalled:
        first = next(stalled)
        for _ in range(4):  # enough to meet both instances
            assert snr(joined(client.stream(TEXT[0], model=model, **SHORT)), expected) > 60
        eventually(lambda: metric(server, "engine_running") == metric(server, "engine_kv_cache_usage") == 0)
        assert snr(joined([first, *stalled]), client.speak(text, **settings).samples) > 60


@pytest.mark.long
def test_the_default_limit_is_above_real_use(server):
    async def run():
        async with AsyncClient(server.address.grpc_url, timeout=300) as aio:
            models = ["xtts"] * 1000 + ["xtts_live"] * 600
            return await asyncio.gather(*(ask(aio, model, "Hi.", max_tokens=1) for model in models))

    assert all(len(audio) for audio in asyncio.run(run()))


@pytest.mark.long
def test_accepted_requests_keep_their_pace_under_overload(server, record_property):
    """The engine's work is the measure. The times are recorded, and depend on the machine."""
    settings = {"min_tokens": 100, "max_tokens": 100}

    async def run(model, callers):
        times = {"accepted": [], "refused": []}

        async def caller():
            while len(times["accepted"]) < 40:
                started = time.monotonic()
                try:
                    await aio.speak(TEXT[0], model=model, **settings)
                    times["accepted"].append(time.monotonic() - started)
                except Busy:
                    times["refused"].append(time.monotonic() - started)
                    await asyncio.sleep(0.5)

        async with AsyncClient(server.address.grpc_url, timeout=120) as aio:
            work = asyncio.gather(*(caller() for _ in range(callers)))
            while not work.done():
                load = await asyncio.to_thread(metric, server, "engine_(?:running|waiting)")
                assert load <= 4
                await asyncio.wait([work], timeout=0.5)
            await work
        return times

    with copy_of(server, "xtts", "four", parameters={"max_requests": 4}) as model:
        for callers in (4, 40):
            times = asyncio.run(run(model, callers))
            assert bool(times["refused"]) == (callers > 4)
            medians = {kind: (len(each), statistics.median(each)) for kind, each in times.items() if each}
            record_property(f"{callers} callers", medians)
            print(callers, "callers: count and median seconds", medians)
