"""Which waiting jobs enter vLLM."""

from tritone.engine.queue import JobQueue
from tritone.engine.types import Deadline

NOW, SLOTS = 100, 16


def admitted(queue, room, inside=(), now=NOW):
    names = []
    for job in queue.admit(now, list(inside), lambda: len(names) < room):
        names.append(job.name)
    return names


def queue_of(**deadlines):
    queue = JobQueue(SLOTS)
    for name, (seconds, live) in deadlines.items():
        queue.add(name, None, Deadline(NOW + seconds, live))
    return queue


def test_spare_room_goes_to_the_earliest_deadline():
    queue = queue_of(late=(9, True), whole=(2, False), aged=(-5, False), third_segment=(1.8, True))
    assert admitted(queue, room=3) == ["aged", "third_segment", "whole"]
    assert len(queue) == 1


def test_a_listeners_later_segment_needs_no_room_once_it_is_nearly_due():
    queue = queue_of(aged=(-50, False), segment=(8, True))
    assert admitted(queue, room=0) == []
    assert admitted(queue, room=0, now=NOW + 7) == ["segment"]


def test_whole_utterances_get_a_share_when_listeners_fill_the_engine():
    listeners = {f"live{n}": (0, True) for n in range(SLOTS)}
    queue = queue_of(a=(1, False), b=(2, False), c=(3, False), **listeners)
    assert admitted(queue, room=0) == [*listeners]
    assert admitted(queue, 0, listeners, NOW + 9) == ["a", "b"]
    assert admitted(queue, 0, [*listeners, "a", "b"], NOW + 9) == []
    assert admitted(queue, 0, [*listeners, "b"], NOW + 9) == ["c"]


def test_vllm_preempts_other_jobs_before_urgent_ones():
    urgent, aged = queue_of(aged=(-5, False), urgent=(1, True)).admit(NOW, [], lambda: True)
    assert (urgent.urgent, aged.urgent) == (True, False) and urgent.rank < aged.rank


def test_a_removed_job_never_starts():
    (queue := queue_of(a=(0, True), b=(0, False), c=(1, False))).remove({"a", "b"})
    assert admitted(queue, room=9) == ["c"]
