"""Admission control. Triton's own queue limit does not count requests that are answered asynchronously."""

import asyncio

from tritone.core.errors import BusyError, CancelledError, TooLargeError, UnavailableError
from tritone.core.liveness import InstanceLock
from tritone.serving.metrics import Metrics

_DRAIN_CHECK_SECONDS = 0.1


class Admission:
    """A context manager around each request. Entering it refuses one for which there is no room."""

    def __init__(self, limit: int, metrics: Metrics, lock: InstanceLock) -> None:
        self._limit, self._lock, self._draining = limit, lock, False
        lock.serves = True
        self._open = metrics.gauge("open_requests", "Requests that were accepted and have not ended")
        self._cancelled = metrics.counter("cancellations_total", "Requests that their callers gave up")
        self._busy, self._too_large = (
            metrics.counter("refusals_total", "Requests that were over a limit", reason=reason)
            for reason in ("busy", "too_large")
        )

    def __enter__(self) -> None:
        if self._draining:
            raise UnavailableError("the server is shutting down")
        if self._open.value >= self._limit:
            self._busy.value += 1
            raise BusyError(f"this instance has its limit of {self._limit:,} open requests; try again soon")
        self._open.value += 1

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self._open.value -= 1
        if isinstance(error, asyncio.CancelledError | CancelledError):
            self._cancelled.value += 1
        elif isinstance(error, TooLargeError):
            self._too_large.value += 1

    async def drain_when_asked(self) -> None:
        """Drain before Triton stops: from then on it refuses BLS calls, which cuts every stream short."""
        while not self._draining or self._open.value:
            await asyncio.sleep(_DRAIN_CHECK_SECONDS)
            self._draining = self._lock.draining()
        self._lock.drained()
