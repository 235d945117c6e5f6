"""Requests do not change each other's replies, and leave nothing behind."""

import collections
import random
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from tritonclient.utils import InferenceServerException

from parity.test_mimo import BAD, BOOK
from support import eventually, labelled, recording, sentence, shared_bytes, snr, stubs
from support.mimo import MODELS
from support.mimo_tasks import TASKS, VOICE, call, freed, opened

REQUESTS, ROUNDS, WARM_UP, CALLERS = 1000, 8, 3, 16


def mixed(count):
    """Every task, whole and streamed, sampled and greedy, at several lengths and lookaheads."""
    tasks = [inputs for inputs, _ in TASKS.values()]
    tasks.append({"text": f"{sentence(1)}\n\n{sentence(2)}\n\n{sentence(3)}", "think": False})
    for number in range(count):
        tokens = 5 + number % 7
        settings = {"seed": number, "min_tokens": tokens, "max_tokens": tokens, "lookahead": number % 3 * 2}
        settings |= [{}, {"temperature": 0}, {"audio_top_k": 5}, {"temperature": 1.0, "top_k": 20}][
            number % 4
        ]
        yield ("mimo", "mimo_stream")[number % 2], tasks[number % len(tasks)] | settings


def assert_same(actual, expected):
    assert (actual.text, actual.truncated) == (expected.text, expected.truncated)
    assert actual.joined("segment_times").tolist() == expected.joined("segment_times").tolist()
    assert len(actual.audio) == len(expected.audio)
    assert not len(expected.audio) or snr(actual.audio, expected.audio) > 60


def test_32_mixed_requests_at_once_each_give_what_they_give_alone(mimo_server):
    requests = list(mixed(32))
    with ThreadPoolExecutor(len(requests)) as threads:
        together = list(threads.map(lambda each: call(mimo_server, each[0], **each[1]), requests))
    for (model, inputs), result in zip(requests, together, strict=True):
        assert_same(result, call(mimo_server, model, **inputs))
    assert sum(bool(len(each.audio)) for each in together) > 12 < sum(bool(each.text) for each in together)


@pytest.mark.long
@pytest.mark.timeout(1800)
def test_memory_is_flat_after_1000_requests_with_cancellations(mimo_server, record_property):
    server = mimo_server
    good = [(model, inputs, call(server, model, **inputs)) for model, inputs in mixed(30)]
    processes = [
        psutil.Process(server.process.pid),
        *(each for name in MODELS for each in stubs(server, name)),
    ]

    def one(number):
        chance = random.Random(number)
        model, inputs, expected = chance.choice(good)
        if number % 10 == 0:
            voice = recording(0.5, pitch=100 + number) if number % 20 else VOICE
            with opened(server, model, text=BOOK[:1600], reference_audio=voice, think=False) as responses:
                if model == "mimo_stream":
                    next(responses)
                time.sleep(chance.uniform(0.05, 0.2))
            return "cancelled"
        if number % 10 == 5:
            change, cause = chance.choice(BAD)
            with pytest.raises(InferenceServerException, match=cause):
                call(server, model, **{"text": "Hello.", "max_tokens": 4} | change)
            return "bad"
        assert_same(call(server, model, **inputs), expected)
        return "good"

    before = labelled(server, "cancellations_total")
    counts, megabytes, shared, size = collections.Counter(), [], [], REQUESTS // ROUNDS
    for first in range(0, REQUESTS, size):
        with ThreadPoolExecutor(CALLERS) as threads:
            counts.update(threads.map(one, range(first, first + size)))
        eventually(lambda: freed(server))
        each = [process.memory_info().rss // 10**6 for process in processes]
        megabytes.append(sum(each))
        shared.append(shared_bytes(server))
        print(f"{first + size} requests: {sum(each)} MB {each}, {shared[-1]:,} bytes shared", flush=True)
    record_property("megabytes", megabytes)
    assert counts == {"good": 800, "bad": 100, "cancelled": 100}
    assert labelled(server, "cancellations_total") == before + 100
    assert max(megabytes[WARM_UP:]) < megabytes[WARM_UP - 1] * 1.02
    assert shared[-1] < shared[WARM_UP - 1] + 10**6
