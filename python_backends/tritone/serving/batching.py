"""Dynamic batching, earliest deadline first."""

import asyncio
import heapq
import itertools
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher(Generic[Item, Result]):
    """Gathers what is waiting into batches, by deadline. It never waits for one to fill."""

    def __init__(
        self,
        process: Callable[[list[Item], float], Awaitable[list[Result]]],
        batch_fraction: Callable[[Item], float],
        max_in_flight: int,
    ) -> None:
        """`process` gets a batch and its earliest deadline. A batch is full when its fractions add up to 1.

        Up to `max_in_flight` batches are processed at once.
        """
        self._process, self._batch_fraction, self._max_in_flight = process, batch_fraction, max_in_flight
        self._waiting: list[tuple[float, int, Item, asyncio.Future[Result]]] = []
        self._arrivals = itertools.count()
        self._running: set[asyncio.Task[None]] = set()

    def submit(self, item: Item, deadline: float) -> asyncio.Future[Result]:
        """Cancelling the future drops the item, unless its batch has begun."""
        future = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (deadline, next(self._arrivals), item, future))
        if len(self._running) < self._max_in_flight:
            self._running.add(asyncio.create_task(self._run_batches()))
        return future

    async def _run_batches(self) -> None:
        try:
            while batch := self._next_batch():
                await self._run_batch(batch)
        finally:
            self._running.discard(asyncio.current_task())

    def _next_batch(self) -> list[tuple[float, int, Item, asyncio.Future[Result]]]:
        batch: list[tuple[float, int, Item, asyncio.Future[Result]]] = []
        filled = 0.0
        while self._waiting:
            _, _, item, future = self._waiting[0]
            if future.cancelled():
                heapq.heappop(self._waiting)
            elif (filled := filled + self._batch_fraction(item)) > 1 and batch:
                break
            else:
                batch.append(heapq.heappop(self._waiting))
        return batch

    async def _run_batch(self, batch: list[tuple[float, int, Item, asyncio.Future[Result]]]) -> None:
        deadlines, _, items, futures = zip(*batch, strict=True)
        try:
            for future, result in zip(futures, await self._process(list(items), deadlines[0]), strict=True):
                if not future.done():
                    future.set_result(result)
        except Exception as error:
            for future in futures:
                if not future.done():
                    future.set_exception(error)
