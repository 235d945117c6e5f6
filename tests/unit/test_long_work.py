"""Work on recordings is bounded, yields to short work, and stops when its caller has gone."""

import asyncio
import io
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile
import torch

from support import recording
from support.fakes import settle, until
from tritone.audio.budget import Budget
from tritone.audio.decode import decode
from tritone.audio.resample import resample, resample_long
from tritone.core.errors import CancelledError, TooLargeError
from tritone.families.xtts.cloning_queue import CloningQueue
from tritone.families.xtts.model.cloning import Cloner
from tritone.families.xtts.voice import cloning_options
from tritone.serving.abandonment import AbandonableCall, OpenCalls
from tritone.serving.shared_cache import SharedCache


def test_the_budget_counts_every_channel_of_every_file():
    file = io.BytesIO()
    soundfile.write(file, np.zeros((48_000, 8), np.int16), 48_000, format="FLAC")
    budget = Budget(most=2 * 8 * 48_000)
    for _ in range(2):
        assert len(decode(file.getvalue(), 10, "early", budget)[0]) == 48_000
    with pytest.raises(TooLargeError, match="third takes the request over the limit of 768,000"):
        decode(file.getvalue(), 10, "third", budget)


def test_decoding_stops_once_its_budget_is_closed():
    with Budget() as budget:
        decode(recording(), 10, "file", budget)
    with pytest.raises(CancelledError):
        decode(recording(), 10, "file", budget)


def test_a_long_recording_is_resampled_alike_in_blocks():
    samples = np.random.default_rng(0).uniform(-1, 1, 8_500_000).astype(np.float32)
    expected = resample(torch.from_numpy(samples), 88_200, 22_050)
    torch.testing.assert_close(resample_long(samples, 88_200, 22_050), expected)


async def test_a_shared_computation_stops_only_when_all_its_callers_have_left():
    cache, running = SharedCache(1), []

    async def compute():
        running.append(asyncio.current_task())
        await asyncio.Future()

    callers = [asyncio.create_task(cache.get("key", compute)) for _ in range(2)]
    for caller in callers:
        await settle()
        assert [task.done() for task in running] == [False]
        caller.cancel()
    assert await asyncio.create_task(cache.get("key", lambda: asyncio.sleep(0, "fresh"))) == "fresh"
    assert running[0].cancelled()


async def test_abandoning_reaches_the_instance_that_has_the_call_and_no_other_call():
    instances, working, turns = [OpenCalls(), OpenCalls()], {}, iter([0, 0, 1, 0])

    async def stage(inputs, outputs, parameters):
        async def work():
            working[inputs["name"]] = asyncio.current_task()
            await asyncio.Future()

        return await asyncio.create_task(instances[next(turns)].answer(json.dumps(parameters), work))

    call = AbandonableCall(stage, 2, stage, {})
    leaves, stays = (asyncio.create_task(call({"name": name}, [])) for name in ("leaves", "stays"))
    async with asyncio.timeout(10):
        await until(lambda: len(working) == 2)
        leaves.cancel()
        await until(working["leaves"].done)
    assert not working["stays"].done() and not stays.done()
    working["stays"].cancel()
    await settle()


class GatedCloner(Cloner):
    """Each file of a heavy request waits for the test."""

    def __init__(self, checkpoint):
        super().__init__(checkpoint, torch.device("cpu"))
        self.gate, self.embedded = threading.Semaphore(0), []

    def clone(self, recordings, options):
        return self.finish(torch.cat(recordings), [Cloner.embed(self, each) for each in recordings], options)

    def embed(self, recording):
        self.embedded.append(len(recording))
        assert self.gate.acquire(timeout=60)
        return super().embed(recording)


@pytest.fixture
def lanes(checkpoint):
    with ThreadPoolExecutor(2) as device, ThreadPoolExecutor(1) as reader:
        cloner = GatedCloner(checkpoint)
        yield CloningQueue(cloner, device, reader), cloner, cloning_options({}, checkpoint.config)
        cloner.gate.release(100)


async def test_a_voice_cloned_in_turns_equals_one_cloned_whole(lanes):
    queue, cloner, options = lanes
    files = [recording(0.5, 100 + 10 * number) for number in range(9)]
    options = options._replace(gpt_cond_len=2, gpt_cond_chunk_len=1)
    cloner.gate.release(len(files))
    for actual, expected in zip(await queue.clone(files, options), cloner(files, options), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-5)
    assert len(cloner.embedded) == len(files)


async def test_short_cloning_passes_long_cloning_which_stops_when_its_caller_leaves(lanes):
    queue, cloner, options = lanes
    heavy = asyncio.create_task(queue.clone([recording(0.5)] * 32, options))
    async with asyncio.timeout(60):
        while not cloner.embedded:
            await asyncio.sleep(0.01)
        await queue.clone([recording(0.6)], options)
        heavy.cancel()
        cloner.gate.release(100)
        await queue.clone([recording(0.4)] * 9, options)  # it would take turns with the first
    assert cloner.embedded == [11025] + [8820] * 9
