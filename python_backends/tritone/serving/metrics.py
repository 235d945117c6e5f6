"""One instance's metrics.

Each update is a round trip to Triton. So requests only change numbers here, and those that have changed
are sent a few times a second.
"""

import asyncio
import bisect
import math
from collections.abc import Sequence
from typing import Any

_REPORT_SECONDS = 0.25


class Metric:
    def __init__(self, series: Any) -> None:
        self.value = self._sent = 0.0
        self.series = series

    @property
    def changed(self) -> bool:
        return self.value != self._sent

    def send(self, value: float) -> None:
        if value != self._sent and self.series is not None:
            self.series.increment(value - self._sent)
        self._sent = value

    def set_now(self, value: float) -> None:
        self.value = value
        self.send(value)


class Metrics:
    def __init__(self) -> None:
        self._metrics: list[Metric] = []

    def gauge(self, name: str, description: str, **labels: str) -> Metric:
        return self._add(self._series("GAUGE", name, description, labels))

    def counter(self, name: str, description: str, **labels: str) -> Metric:
        return self._add(self._series("COUNTER", name, description, labels))

    async def report(self) -> None:
        while True:
            await asyncio.sleep(_REPORT_SECONDS)
            for metric, value in [(each, each.value) for each in self._metrics if each.changed]:
                metric.send(value)
                await asyncio.sleep(0)

    def _series(self, kind: str, name: str, description: str, labels: dict[str, str]) -> Any:
        """Where a metric's changes go: something with `increment`, or None for nowhere."""

    def _add(self, series: Any) -> Metric:
        self._metrics.append(metric := Metric(series))
        return metric


class Histogram:
    """A histogram made of counters. Triton's own takes a round trip for each observation."""

    def __init__(self, metrics: Metrics, name: str, description: str, bounds: Sequence[float]) -> None:
        self._bounds = bounds
        self._sum = metrics.counter(f"{name}_sum", description)
        self._counts = [metrics.counter(f"{name}_count", description)]
        for bound in (math.inf, *reversed(bounds)):  # sent in this order, no bucket ever exceeds a wider one
            label = "+Inf" if bound == math.inf else f"{bound:g}"
            self._counts.append(metrics.counter(f"{name}_bucket", description, le=label))

    def observe(self, value: float) -> None:
        self._sum.value += value
        for count in self._counts[: len(self._counts) - bisect.bisect_left(self._bounds, value)]:
            count.value += 1
