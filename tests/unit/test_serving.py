"""Admission, batching, shared results and request metrics."""

import asyncio
import types

import numpy as np
import pytest

from support.fakes import settle
from tritone.core import errors, liveness, tensors
from tritone.core.errors import BusyError, TooLargeError, UnavailableError
from tritone.families.xtts.steps import Stages
from tritone.serving.admission import Admission
from tritone.serving.batching import Batcher
from tritone.serving.metrics import Metrics
from tritone.serving.shared_cache import SharedCache
from tritone.serving.speech_metrics import RequestTimer, SpeechMetrics
from tritone_client import _failures


class Readable(Metrics):
    def __init__(self):
        super().__init__()
        self._names = []

    def _series(self, kind, name, description, labels):
        self._names.append(" ".join([name, *labels.values()]))

    def __getitem__(self, name):
        return self._metrics[self._names.index(name)].value


async def test_a_failure_that_no_one_waited_for_does_not_reach_the_next_caller(checkpoint):
    calls, fail = [], asyncio.Event()

    async def conditioning(inputs, outputs):
        calls.append(inputs)
        if len(calls) == 1:
            await fail.wait()
            raise UnavailableError("the stage is restarting")
        return dict.fromkeys(outputs, np.ones(1))

    stages, inputs = (
        Stages(checkpoint, None, conditioning, None, None, None),
        {"voice": tensors.of_strings(["a"])},
    )
    first = asyncio.create_task(stages.steps(inputs, live=True).condition())
    await settle()
    first.cancel()
    await settle()
    fail.set()
    await settle()
    await stages.steps(inputs, live=True).condition()
    assert len(calls) == 2


async def test_callers_share_one_computation_which_outlives_any_of_them():
    cache, calls, go = SharedCache(3, len), [], asyncio.Event()

    def get(key):
        async def compute():
            calls.append(key)
            await go.wait()
            return key

        return asyncio.create_task(cache.get(key, compute))

    leaving, staying = get("a"), get("a")
    await settle()
    leaving.cancel()
    go.set()
    assert [await staying, await get("a"), await get("too large"), await get("too large")] == [
        "a",
        "a",
        *calls[1:],
    ]
    assert calls == ["a", "too large", "too large"]


def test_admission_refuses_past_its_limit_and_counts_how_requests_end():
    admission = Admission(2, metrics := Readable(), types.SimpleNamespace())
    with admission, admission, pytest.raises(BusyError, match="limit of 2"), admission:
        pass
    for error in (asyncio.CancelledError, TooLargeError):
        with pytest.raises(error), admission:
            assert metrics["open_requests"] == 1
            raise error
    names = "open_requests", "cancellations_total", "refusals_total busy", "refusals_total too_large"
    assert [metrics[name] for name in names] == [0, 1, 1, 1]


async def test_a_drain_refuses_new_requests_and_waits_for_open_ones(tmp_path, monkeypatch):
    monkeypatch.setenv(liveness.VARIABLE, str(tmp_path))
    monitor, lock = liveness.LivenessMonitor(tmp_path), liveness.InstanceLock("xtts")
    admission = Admission(2, Metrics(), lock)
    lock.acquire()
    with admission:
        monitor.drain()
        draining = asyncio.create_task(admission.drain_when_asked())
        assert not (await asyncio.wait([draining], timeout=0.3))[0] and not monitor.drained()
        with pytest.raises(UnavailableError, match="shutting down"), admission:
            pass
    await draining
    assert monitor.drained()
    lock.release()


def batcher(lanes=1):
    batches, go = [], asyncio.Event()

    async def process(items, due):
        batches.append((items, due))
        await go.wait()
        return [1 / item for item in items]

    return Batcher(process, lambda item: item / 10, lanes), batches, go


async def test_batches_are_filled_in_order_of_deadline():
    queue, batches, go = batcher()
    futures = [queue.submit(item, due) for item, due in ((4, 9), (5, 1), (20, 5), (2, 2), (1, 3))]
    futures.pop().cancel()
    go.set()
    assert await asyncio.gather(*futures) == [1 / 4, 1 / 5, 1 / 20, 1 / 2]
    assert batches == [([5, 2], 1), ([20], 5), ([4], 9)]


async def test_a_batch_fails_alone_and_only_so_many_run_at_once():
    queue, batches, go = batcher(lanes=2)
    futures = [queue.submit(item, due) for due, item in enumerate((0, 6, 7, 8))]
    await settle()
    assert len(batches) == 2
    go.set()
    results = await asyncio.gather(*futures, return_exceptions=True)
    assert [type(result) for result in results] == [ZeroDivisionError, ZeroDivisionError, float, float]


def test_time_to_first_audio_is_counted_once_and_from_the_first_words():
    speech = SpeechMetrics(metrics := Readable())
    with RequestTimer(speech) as timer:
        timer.on_text()
        timer.on_audio(0)
        assert (metrics["queue_depth"], metrics["first_audio_seconds_count"]) == (1, 0)
        for _ in range(2):
            timer.on_audio(1.5)
            timer.on_text()
    with RequestTimer(speech) as timer:
        timer.on_text()
    assert [
        metrics[name] for name in ("queue_depth", "first_audio_seconds_count", "audio_seconds_total")
    ] == [0, 1, 3]


@pytest.mark.parametrize(
    "kind", ["InvalidArgument", "TooLarge", "NothingToSay", "NotFound", "Unavailable", "Busy", "Cancelled"]
)
def test_an_errors_kind_survives_the_wire_whatever_its_words(kind):
    error = getattr(errors, f"{kind}Error")("'not found: text has nothing to say' is busy")
    assert type(errors.from_labelled(error.labelled())).__name__ == f"{kind}Error"
    assert type(_failures.of_message(f"in ensemble 'e', {error.labelled()}")).__name__ == kind


@pytest.mark.parametrize("origin", ["", "in ensemble 'xtts_ensemble', "])
def test_a_dead_process_is_unavailable_to_any_caller(origin):
    message = (
        "Failed to process the request(s) for model instance 'xtts_gpt_0_0', "
        "message: Stub process 'xtts_gpt_0_0' is not healthy."
    )
    assert type(_failures.of_message(origin + message)).__name__ == "Unavailable"
    assert type(_failures.of_message(f"{origin}internal error: {message}")).__name__ == "TritoneError"
