"""What Triton's metrics endpoint shows of callers."""

import contextlib
import threading

import pytest

from support import eventually, idle, labelled, metric
from tritone_client import TooLarge

BOOK = ("word " * 49 + "end. ") * 400
SHORT = {"min_tokens": 12, "max_tokens": 12}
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


def test_queue_depth_cache_use_and_cancellations(server, client):
    eventually(lambda: idle(server))
    before = labelled(server, "cancellations_total", model="xtts")
    request = client._stub.ModelInfer.future(
        client._find(["xtts"]).request({"text": BOOK, "min_tokens": 600})
    )
    eventually(lambda: metric(server, "queue_depth") == metric(server, "open_requests") == 1)
    eventually(lambda: metric(server, "engine_kv_cache_usage") > 0)
    request.cancel()
    eventually(lambda: labelled(server, "cancellations_total", model="xtts") == before + 1 and idle(server))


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
