"""A request's audio timeline: its segments and pauses, and when playback would underrun."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tritone.core.tensors import Array
from tritone.text.types import Segment


class SegmentTime(NamedTuple):
    """A segment as it was written, and when it is heard: in seconds, without its pauses."""

    text: str
    start: float
    end: float


class Chunk(NamedTuple):
    """A piece of a reply. A family's decoder sets the first three fields, and the pipeline the rest."""

    audio: Array = np.zeros(0, np.float32)
    text: str = ""  # what the model wrote since the chunk before, if it writes
    ends_segment: bool = False
    times: Sequence[SegmentTime] = ()  # of the segments that end in it
    last: bool = False


class Timeline:
    def __init__(self, sample_rate: int) -> None:
        self.sample_rate = sample_rate
        self.samples = self.segments = self.characters = 0  # that were sent; the last two, of whole segments
        self.underrun_at = time.monotonic()  # when the client will have played them all
        self.segment_starts_at = self.underrun_at  # and when those of the whole segments
        self._began: int | None = None  # the sample at which the playing segment's speech began

    def place(self, segment: Segment, chunk: Chunk) -> Chunk:
        """Put the pauses around the playing segment's next chunk, and count it as sent."""
        rate, before, after = self.sample_rate, 0, 0
        if self._began is None:
            before = silence(segment.pause_before, rate)
            self._began = self.samples + before
        self.samples += before + len(chunk.audio)
        if chunk.ends_segment:
            chunk = chunk._replace(
                times=[SegmentTime(segment.written, self._began / rate, self.samples / rate)]
            )
            after, self._began = silence(segment.pause, rate), None
            self.samples, self.segments = self.samples + after, self.segments + 1
        if before or after:
            chunk = chunk._replace(audio=np.pad(chunk.audio, (before, after)))
        self.underrun_at = max(self.underrun_at, time.monotonic()) + len(chunk.audio) / rate
        if chunk.ends_segment:
            self.characters, self.segment_starts_at = self.characters + len(segment.reading), self.underrun_at
        return chunk


def silence(seconds: float, sample_rate: int) -> int:
    """The samples in a pause."""
    return round(seconds * sample_rate)
