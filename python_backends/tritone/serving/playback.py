"""When a segment's audio is needed, and in chunks of what size."""

import time
from typing import NamedTuple

from tritone.core import tensors
from tritone.core.tensors import Tensors
from tritone.engine.types import Deadline
from tritone.serving.pace import RecentPeak
from tritone.serving.timeline import Timeline
from tritone.text.types import Segment

SLACK_SECONDS = 2.0  # how long a caller who is not listening can yield to those who are
_SECONDS_PER_PRIORITY = 60
_MAX_PRIORITY = 1000
_SECONDS_PER_CHARACTER = 0.02  # at least, even for fast speech
_GROWTH = 3  # a chunk is this many times all the audio sent so far, unless the listener needs it sooner
_SAFETY, _SPARE_SECONDS = 1.25, 0.25  # on top of the measured wait for the next chunk
_LONGEST_HOLD_SECONDS = 0.5  # of audio, before a stream starts


class Urgency(NamedTuple):
    """How a request ranks among the others."""

    live: bool  # whether the client takes the output as it comes
    priority: int = 0  # from 1 up, it lets others go first

    @classmethod
    def of_request(cls, inputs: Tensors, live: bool) -> "Urgency":
        return cls(live, tensors.integer(inputs, "priority", 0, 0, _MAX_PRIORITY))

    def deadline(self, needed_at: float) -> Deadline:
        """For output that a live client would need at this time."""
        slack = SLACK_SECONDS * (not self.live) + _SECONDS_PER_PRIORITY * self.priority
        return Deadline(needed_at + slack, self.live and not self.priority)


class Playback(NamedTuple):
    """One segment's place in its request."""

    timeline: Timeline
    number: int
    characters_before: int
    urgency: Urgency
    engine_interval: RecentPeak  # between two pieces of one job's output
    segment: Segment = Segment()

    @property
    def job_deadline(self) -> Deadline:
        timeline, now = self.timeline, time.monotonic()
        ahead = _SECONDS_PER_CHARACTER * (self.characters_before - timeline.characters)
        if self.urgency.live:
            return self.urgency.deadline(max(timeline.underrun_at, timeline.segment_starts_at + ahead))
        return self.urgency.deadline(now + ahead)

    @property
    def deadline(self) -> float:
        """When its next chunk is needed, by `time.monotonic`."""
        return self.job_deadline.at

    def wants(self, samples: int, decoding_seconds: float = 0) -> bool:
        """Whether to decode and send this much now, before the segment has ended. Large chunks cost less.

        It depends on load, so it is for a decoder whose audio is the same however it is cut.
        """
        timeline = self.timeline
        if not self.urgency.live or self.number != timeline.segments:
            return False
        until_next = _SAFETY * (self.engine_interval.seconds + decoding_seconds)
        if (buffered := timeline.underrun_at - time.monotonic()) <= 0:  # this chunk must last until the next
            return samples >= min(until_next, _LONGEST_HOLD_SECONDS) * timeline.sample_rate
        return buffered < until_next + _SPARE_SECONDS or samples >= _GROWTH * timeline.samples


def fixed_chunk_size(sent: int, largest: int) -> int:
    """Chunk sizes that double, whatever the load, for a decoder whose audio depends on how it is cut."""
    return min(max(sent, 1), largest)
