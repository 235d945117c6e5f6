"""How requests end, and how long they take.

Triton counts a request as a success once `execute` returns, which is before the model has answered it.
"""

from tritone.core.errors import TritoneError
from tritone.serving.metrics import Histogram, Metrics

_STATUSES = {  # by Triton's code
    None: "ok",
    "INVALID_ARG": "invalid_argument",
    "NOT_FOUND": "not_found",
    "UNAVAILABLE": "unavailable",
    "CANCELLED": "cancelled",
    "INTERNAL": "internal",
}
_BOUNDS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)


def status_of(error: Exception | None) -> str:
    code = error.code if isinstance(error, TritoneError) else "INTERNAL" if error else None
    return _STATUSES.get(code, "internal")


class RequestMetrics:
    def __init__(self, metrics: Metrics) -> None:
        self._ended = {
            status: metrics.counter("requests_total", "Requests that have ended", status=status)
            for status in _STATUSES.values()
        }
        description = "Time from a request's arrival to its last response"
        self._durations = Histogram(metrics, "request_duration_seconds", description, _BOUNDS)

    def observe(self, status: str, seconds: float) -> None:
        self._ended[status].value += 1
        self._durations.observe(seconds)
