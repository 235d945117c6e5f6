"""Segments and their pauses laid end to end, for a listener who plays them as they come."""

import time
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from tritone import tensors
from tritone.tensors import Array, Tensors


class Segment(Protocol):
    @property
    def written(self) -> str: ...
    @property
    def pause(self) -> float: ...
    @property
    def pause_before(self) -> float: ...


class Timed(NamedTuple):
    """A segment as it was written, and when it is heard: in seconds, without its pauses."""

    text: str
    start: float
    end: float


class Timeline:
    def __init__(self, sample_rate: int) -> None:
        self.samples = 0  # that were sent
        self.dry_at = time.monotonic()  # when the listener will have played them all
        self._rate = sample_rate
        self._began: int | None = None  # the sample at which the playing segment's speech began

    def add(self, segment: Segment, audio: Array, ends: bool = False) -> tuple[Array, list[Timed]]:
        """Put the pauses around the playing segment's next audio, and count it as sent."""
        rate, before, after, ended = self._rate, 0, 0, []
        if self._began is None:
            before = silence(segment.pause_before, rate)
            self._began = self.samples + before
        self.samples += before + len(audio)
        if ends:
            ended.append(Timed(segment.written, self._began / rate, self.samples / rate))
            after, self._began = silence(segment.pause, rate), None
            self.samples += after
        if before or after:
            audio = np.pad(audio, (before, after))
        self.dry_at = max(self.dry_at, time.monotonic()) + len(audio) / rate
        return audio, ended


def pack_times(segments: Sequence[Timed]) -> Tensors:
    return {
        "segment_text": tensors.of_strings(segment.text for segment in segments),
        "segment_times": np.array([segment[1:] for segment in segments], np.float64),
    }


def silence(seconds: float, sample_rate: int) -> int:
    """The samples in a pause."""
    return round(seconds * sample_rate)
