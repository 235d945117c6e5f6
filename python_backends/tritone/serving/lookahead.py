"""A long request's parts, of which only the next few are in the engine at once."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

Part = TypeVar("Part")
Started = TypeVar("Started")


class Lookahead(Generic[Part, Started]):
    """The limit bounds the memory that one request holds, and its share of the engine."""

    def __init__(
        self, start: Callable[[list[Part], int], Iterable[Started]], limit: Callable[[], int]
    ) -> None:
        """`start` gets some parts, and how many unfinished ones are before them."""
        self._start, self._limit = start, limit
        self._waiting: deque[Part] = deque()
        self.started: deque[Started] = deque()  # empty only when no part is left

    def extend(self, parts: Iterable[Part]) -> None:
        self._waiting += parts
        self._refill()

    def advance(self) -> None:
        """The first of `started` is finished."""
        self.started.popleft()
        self._refill()

    def _refill(self) -> None:
        ahead, limit = len(self.started), self._limit()
        if self._waiting and ahead <= limit * 3 // 4:  # so that one call to the engine starts many
            parts = [self._waiting.popleft() for _ in range(min(len(self._waiting), limit - ahead))]
            self.started += self._start(parts, ahead)
