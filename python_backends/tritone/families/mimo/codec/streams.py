"""Each stream's paged decoder state. It is only a cache: a span's codes are enough to rebuild it."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from tritone.core.tensors import Array
from tritone.families.mimo.codec.spans import ROWS_PER_FRAME, Span
from tritone.families.mimo.kernels.tiles import PAGE

_STALLED_SECONDS = 3


def pages_for(frames: int) -> int:
    return math.ceil(frames * ROWS_PER_FRAME / PAGE)


@dataclass
class State:
    """The frames decoded so far, and the pages with their keys, values, mel rows and running statistics."""

    codes: Array
    pages: list[int] = field(default_factory=list)
    used: float = 0.0


class StreamCache:
    """Owns the pages from 1 to `pages`. A state is taken out for a pass, so that nothing evicts it."""

    def __init__(self, pages: int) -> None:
        self.pages = pages
        self.evicted = 0
        self._free = list(range(pages, 0, -1))
        self._states: dict[int | None, State] = {}  # the least recently used first

    def __len__(self) -> int:
        return len(self._states)

    @property
    def frames(self) -> int:
        """The capacity in use, in frames."""
        return (self.pages - len(self._free)) * PAGE // ROWS_PER_FRAME

    def cached_frames(self, span: Span) -> int:
        """How many of a span's frames are decoded already."""
        state = self._states.get(span.stream)
        codes = span.codes[:0] if state is None else state.codes
        return len(codes) if np.array_equal(codes, span.codes[: len(codes)]) else 0

    def take(self, span: Span) -> State:
        if self.cached_frames(span):
            return self._states.pop(span.stream)
        self.release([span.stream])
        return State(span.codes[:0])

    def grow(self, state: State, frames: int) -> None:
        while len(state.pages) < pages_for(frames):
            if not self._free:
                self._evict()
            state.pages.append(self._free.pop())

    def keep(self, span: Span, state: State) -> None:
        self.release([span.stream])  # one pass may hold two spans of a stream
        self._states[span.stream] = State(span.codes.copy(), state.pages, time.monotonic())

    def drop(self, state: State) -> None:
        self._free += state.pages

    def release(self, streams: Iterable[int | None]) -> None:
        for stream in streams:
            if state := self._states.pop(stream, None):
                self.drop(state)

    def expire(self, seconds: float) -> None:
        old = time.monotonic() - seconds
        self.release([stream for stream, state in self._states.items() if state.used < old])

    def _evict(self) -> None:
        """Streams take turns, so the one just served is needed last, and the oldest is needed next."""
        oldest, newest = next(iter(self._states)), next(reversed(self._states))
        stalled = self._states[oldest].used < time.monotonic() - _STALLED_SECONDS
        self.release([oldest if stalled else newest])
        self.evicted += 1
