"""A speech model's metrics: queue depth, seconds of audio, and time to first audio."""

import time
from typing import Self

from tritone.serving.metrics import Histogram, Metrics

_BOUNDS = (0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class SpeechMetrics:
    def __init__(self, metrics: Metrics) -> None:
        self.waiting = metrics.gauge("queue_depth", "Requests that wait for their first audio")
        self.seconds = metrics.counter("audio_seconds_total", "Seconds of audio sent")
        self.first_audio = Histogram(metrics, "first_audio_seconds", "Time to the first audio", _BOUNDS)


class RequestTimer:
    """A context manager around one request, which measures its time to first audio."""

    def __init__(self, metrics: SpeechMetrics) -> None:
        self._metrics = metrics
        self._since: float | None = None
        self._stopped = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def on_text(self) -> None:
        """There is something to say. The first call starts the clock."""
        if self._since is None and not self._stopped:
            self._since = time.monotonic()
            self._metrics.waiting.value += 1

    def on_audio(self, seconds: float) -> None:
        self._metrics.seconds.value += seconds
        if seconds and self._since is not None:
            self._metrics.first_audio.observe(time.monotonic() - self._since)
            self._stop()

    def _stop(self) -> None:
        if self._since is not None:
            self._metrics.waiting.value -= 1
        self._since, self._stopped = None, True
