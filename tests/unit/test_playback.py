"""The edges of chunk sizes and deadlines. test_serving_pipeline.py follows whole streams."""

import types

import numpy as np
import pytest

from tritone.core.errors import InvalidArgumentError
from tritone.serving import pace, playback, timeline
from tritone.serving.playback import Playback, Urgency
from tritone.serving.timeline import Chunk, Timeline
from tritone.text.types import Segment

RATE = 1000


@pytest.fixture
def clock(monkeypatch):
    now = types.SimpleNamespace(seconds=100.0)
    for module in (pace, playback, timeline):
        monkeypatch.setattr(module, "time", types.SimpleNamespace(monotonic=lambda: now.seconds))
    return now


@pytest.fixture
def stream(clock):
    return Playback(Timeline(RATE), 0, 0, Urgency(live=True), pace.RecentPeak())


@pytest.mark.parametrize(("interval", "decoding", "least"), [(0.125, 0.125, 313), (9, 0, 500)])
def test_a_first_chunk_must_last_until_the_next_but_is_not_held_for_long(stream, interval, decoding, least):
    stream.engine_interval.observe(interval)
    assert stream.wants(least, decoding) and not stream.wants(least - 1, decoding)


def test_a_small_chunk_goes_when_the_listener_is_about_to_run_out(stream, clock):
    stream.timeline.place(Segment(), Chunk(np.zeros(2 * RATE, np.float32)))
    clock.seconds += 1.5
    assert not stream.wants(1) and stream.wants(1, decoding_seconds=0.25)
    clock.seconds += 0.3
    assert stream.wants(1)


def test_a_caller_who_is_not_listening_is_due_by_the_clock_and_not_by_playback(stream, clock):
    whole = stream._replace(urgency=Urgency(live=False))
    stream.timeline.place(Segment(), Chunk(np.zeros(60 * RATE, np.float32)))
    clock.seconds += 1
    assert (stream.job_deadline, whole.job_deadline) == ((160, True), (103, False))


@pytest.mark.parametrize(
    ("live", "priority", "deadline"),
    [(True, None, (5, True)), (True, 1, (65, False)), (False, 0, (7, False)), (False, 1000, (60_007, False))],
)
def test_each_step_of_priority_is_a_minute_and_gives_up_the_listeners_reserve(live, priority, deadline):
    inputs = {} if priority is None else {"priority": np.int32([priority])}
    assert Urgency.of_request(inputs, live).deadline(5) == deadline


@pytest.mark.parametrize("priority", [-1, 1001])
def test_a_priority_out_of_range_is_named(priority):
    with pytest.raises(InvalidArgumentError, match="priority"):
        Urgency.of_request({"priority": np.int32([priority])}, live=True)
