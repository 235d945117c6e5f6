"""What callers wait for and what they get, as metrics."""

import time
from typing import Self

from tritone.backends.metrics import Histogram, Metrics

_BOUNDS = (0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class Audience:
    def __init__(self, metrics: Metrics, sample_rate: int) -> None:
        self.sample_rate = sample_rate
        self.waiting = metrics.gauge("queue_depth", "Requests that wait for their first audio")
        self.seconds = metrics.counter("audio_seconds_total", "Seconds of audio sent")
        self.first_audio = Histogram(metrics, "first_audio_seconds", "Time to the first audio", _BOUNDS)


class Listener:
    """A context manager around one request."""

    def __init__(self, audience: Audience) -> None:
        self._audience = audience
        self._since: float | None = None
        self._served = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_waiting()

    def waits(self) -> None:
        """There is something to say. Only the first call counts."""
        if self._since is None and not self._served:
            self._since = time.monotonic()
            self._audience.waiting.value += 1

    def hears(self, samples: int) -> None:
        self._audience.seconds.value += samples / self._audience.sample_rate
        if self._since is not None:
            self._audience.first_audio.observe(time.monotonic() - self._since)
            self._stop_waiting()

    def _stop_waiting(self) -> None:
        if self._since is not None:
            self._audience.waiting.value -= 1
        self._since, self._served = None, True
