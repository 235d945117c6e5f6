"""What Triton's metrics endpoint shows of callers."""

import contextlib
import threading
import time

import numpy as np
import pytest

from support import eventually, idle, labelled, metric
from tritone_client import InvalidArgument, NotFound, TooLarge

BOOK = ("word " * 49 + "end. ") * 400
SHORT = {"min_tokens": 12, "max_tokens": 12}
STATUSES = ["ok", "invalid_argument", "not_found", "unavailable", "cancelled", "internal"]
BOUNDS = ["0.025", "0.05", "0.1", "0.25", "0.5", "1", "2.5", "5", "10", "30", "+Inf"]


@pytest.mark.parametrize("model", ["xtts", "xtts_stream", "xtts_live"])
def test_audio_first_audio_and_refusals(server, client, model):
    def call(text):
        if model == "xtts":
            return [client.speak(text, **SHORT)]
        return list(client.stream(text, model=model, **SHORT))

    def read(name, **labels):
        return labelled(server, name, model=model, **labels)

    def figures():
        counts = [read("first_audio_seconds_count"), read("first_audio_seconds_bucket", le="+Inf")]
        return [read("audio_seconds_total"), *counts, read("refusals_total", reason="too_large")]

    eventually(lambda: idle(server))
    before, waited = figures(), read("first_audio_seconds_sum")
    seconds = sum(chunk.seconds for text in ("One.", 'Two.<break time="1s"/>Three.') for chunk in call(text))
    with pytest.raises(TooLarge):
        call("a" * 1_000_001)
    expected = [old + change for old, change in zip(before, [seconds, 2, 2, 1], strict=True)]
    eventually(lambda: figures() == pytest.approx(expected, abs=1e-3), 10)
    assert read("first_audio_seconds_sum") > waited
    buckets = [read("first_audio_seconds_bucket", le=bound) for bound in BOUNDS]
    assert buckets == sorted(buckets)


@pytest.mark.parametrize("model", ["xtts", "xtts_stream", "xtts_live"])
def test_each_request_counts_once_by_how_it_ended(server, client, web, model):
    def call(text="One.", **options):
        if model == "xtts":
            return client.speak(text, **SHORT, **options)
        return list(client.stream(iter(text) if model == "xtts_live" else text, **SHORT, **options))

    def figures():
        counts = [labelled(server, "requests_total", model=model, status=status) for status in STATUSES]
        return np.array([*counts, labelled(server, "request_duration_seconds_count", model=model)])

    def seconds():
        return labelled(server, "request_duration_seconds_sum", model=model)

    eventually(lambda: idle(server))
    time.sleep(0.3)  # for the last report
    before, spent, of_stages = figures(), seconds(), labelled(server, "requests_total", model="xtts_gpt")
    began = time.monotonic()
    assert web.get("/health").status_code == 200  # which does not count
    call()
    with pytest.raises(InvalidArgument):
        call(speed=9)
    with pytest.raises(NotFound):
        call(voice="nobody")
    eventually(lambda: (figures() - before).tolist() == [1, 1, 1, 0, 0, 0, 3], 10)
    assert 0 < seconds() - spent < time.monotonic() - began
    assert labelled(server, "requests_total", model="xtts_gpt") == of_stages


def test_queue_depth_cache_use_and_cancellations(server, client):
    eventually(lambda: idle(server))
    before = labelled(server, "cancellations_total", model="xtts")
    ended = labelled(server, "requests_total", model="xtts", status="cancelled")
    request = client._stub.ModelInfer.future(
        client._find(["xtts"]).request({"text": BOOK, "min_tokens": 600})
    )
    eventually(lambda: metric(server, "queue_depth") == metric(server, "open_requests") == 1)
    eventually(lambda: metric(server, "engine_kv_cache_usage") > 0)
    request.cancel()
    eventually(lambda: labelled(server, "cancellations_total", model="xtts") == before + 1 and idle(server))
    eventually(lambda: labelled(server, "requests_total", model="xtts", status="cancelled") == ended + 1, 10)


def test_a_stream_that_waits_for_text_is_not_queued(server, client):
    eventually(lambda: idle(server))
    before, seen = labelled(server, "cancellations_total", model="xtts_live"), []

    def writer():
        eventually(lambda: metric(server, "open_requests") == 1)
        seen.append(metric(server, "queue_depth"))
        yield "Now there is a sentence. And"
        over.wait(60)

    over = threading.Event()
    with contextlib.closing(client.stream(writer(), **SHORT)) as stream:
        next(stream)
    over.set()
    assert seen == [0]
    eventually(lambda: labelled(server, "cancellations_total", model="xtts_live") == before + 1, 10)
