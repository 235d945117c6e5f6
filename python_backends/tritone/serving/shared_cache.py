"""Results that are slow to compute and that many requests share, such as a voice."""

import asyncio
import collections
from collections.abc import Awaitable, Callable, Hashable
from functools import partial
from typing import Generic, TypeVar

import cachetools

Value = TypeVar("Value")


class SharedCache(Generic[Value]):
    """Requests that arrive together for one new key share one computation, which stops if all of them leave.

    A failure is never kept.
    """

    def __init__(self, capacity: int, size_of: Callable[[Value], float] = lambda _: 1) -> None:
        self._values = cachetools.LRUCache[Hashable, Value](capacity, size_of)
        self._pending: dict[Hashable, asyncio.Future[Value]] = {}
        self._waiting = collections.Counter[asyncio.Future[Value]]()

    async def get(self, key: Hashable, compute: Callable[[], Awaitable[Value]]) -> Value:
        if key in self._values:
            return self._values[key]
        if key not in self._pending:
            self._pending[key] = asyncio.ensure_future(compute())
            self._pending[key].add_done_callback(partial(self._on_done, key))
        self._waiting[pending := self._pending[key]] += 1
        try:
            return await asyncio.shield(pending)
        finally:
            self._waiting[pending] -= 1
            if not self._waiting[pending]:
                del self._waiting[pending]
                if pending.cancel():
                    del self._pending[key]  # at once, so that a newcomer starts afresh
            del pending  # or an error and its traceback form a cycle that holds the request's shared memory

    def _on_done(self, key: Hashable, done: asyncio.Future[Value]) -> None:
        if self._pending.get(key) is done:
            del self._pending[key]
        if done.cancelled() or done.exception():
            return
        if self._values.getsizeof(done.result()) <= self._values.maxsize:
            self._values[key] = done.result()
