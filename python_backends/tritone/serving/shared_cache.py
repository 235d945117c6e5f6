"""Results that are slow to compute and that many requests share, such as a voice."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from functools import partial
from typing import Generic, TypeVar

import cachetools

Value = TypeVar("Value")


class SharedCache(Generic[Value]):
    """Requests that arrive together for one new key share one computation. A failure is never kept."""

    def __init__(self, capacity: int, size_of: Callable[[Value], float] = lambda _: 1) -> None:
        self._values = cachetools.LRUCache[Hashable, Value](capacity, size_of)
        self._pending: dict[Hashable, asyncio.Future[Value]] = {}

    async def get(self, key: Hashable, compute: Callable[[], Awaitable[Value]]) -> Value:
        if key in self._values:
            return self._values[key]
        if key not in self._pending:
            self._pending[key] = asyncio.ensure_future(compute())
            self._pending[key].add_done_callback(partial(self._on_done, key))
        return await asyncio.shield(self._pending[key])

    def _on_done(self, key: Hashable, done: asyncio.Future[Value]) -> None:
        del self._pending[key]
        if done.cancelled() or done.exception():
            return
        if self._values.getsizeof(done.result()) <= self._values.maxsize:
            self._values[key] = done.result()
