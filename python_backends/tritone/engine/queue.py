"""The jobs that wait to enter vLLM, earliest deadline first.

vLLM never preempts for a waiting request. So most jobs may fill only part of the engine, and the rest is
kept for those whose listener would otherwise hear silence.
"""

import heapq
import itertools
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from tritone.engine.types import AnyJob, Deadline

SHARED_FRACTION = 0.875  # of the slots and of the KV cache, which any job may fill
_URGENT_SECONDS = 1.5  # a live job is urgent from this long before its deadline
_YIELD_SECONDS = 30  # inside vLLM, other jobs rank as if they were due this much later


class Admitted(NamedTuple):
    name: str
    job: AnyJob
    rank: float  # vLLM starts the lowest first, and preempts the highest
    urgent: bool


class JobQueue:
    def __init__(self, slots: int) -> None:
        self._live: list[tuple[float, int, str, AnyJob]] = []
        self._other: list[tuple[float, int, str, AnyJob]] = []
        self._arrivals = itertools.count()
        self._overdue: set[str] = set()  # admitted though there was no room
        self._most_overdue = max(1, int(slots * (1 - SHARED_FRACTION)))
        self._urgent: set[str] = set()
        self._crowded = slots * SHARED_FRACTION

    def __len__(self) -> int:
        return len(self._live) + len(self._other)

    def add(self, name: str, job: AnyJob, deadline: Deadline) -> None:
        heapq.heappush(
            self._live if deadline.live else self._other, (deadline.at, next(self._arrivals), name, job)
        )

    def remove(self, names: Collection[str]) -> None:
        for heap in (self._live, self._other):
            heap[:] = sorted(entry for entry in heap if entry[2] not in names)

    def admit(self, now: float, inside: Collection[str], has_room: Callable[[], bool]) -> Iterator[Admitted]:
        """The jobs to start now. `inside` are those that vLLM has, and `has_room` is asked before each."""
        self._urgent, self._overdue = self._urgent.intersection(inside), self._overdue.intersection(inside)
        while self._live and self._live[0][0] < now + _URGENT_SECONDS:
            at, _, name, job = heapq.heappop(self._live)
            self._urgent.add(name)
            yield Admitted(name, job, at, True)
        while self and has_room():
            at, _, name, job = heapq.heappop(min(filter(None, (self._live, self._other)), key=lambda h: h[0]))
            yield Admitted(name, job, at + _YIELD_SECONDS, False)
        # Where urgent jobs alone leave no room, the others still get a share once they are overdue.
        while (
            self._other
            and self._other[0][0] < now
            and len(self._urgent) >= self._crowded
            and len(self._overdue) < self._most_overdue
        ):
            at, _, name, job = heapq.heappop(self._other)
            self._overdue.add(name)
            yield Admitted(name, job, at, False)
