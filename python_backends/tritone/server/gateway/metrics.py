"""The gateway's metrics, summed over its workers, in Prometheus's text format."""

import bisect
import itertools
from collections.abc import Iterator, Sequence

from tritone.server.gateway.shared_numbers import SharedNumbers

MEDIA_TYPE = "text/plain; version=0.0.4"
_PREFIX = "tritone_gateway_"
_BOUNDS = (0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)
_BY_KEY = {
    "open_requests": ("gauge", "Requests and WebSockets that are open"),
    "refusals_total": ("counter", "Requests that were over their key's limit"),
    "characters_total": ("counter", "Characters of text spoken"),
    "audio_seconds_total": ("counter", "Seconds of audio made"),
}
_BY_ROUTE = {
    "requests_total": ("counter", "Requests and WebSockets that have ended"),
    "request_duration_seconds": ("histogram", "Time from a request's arrival to its end"),
    "first_byte_seconds": ("histogram", "Time to the start of a successful HTTP response"),
}


class GatewayMetrics:
    """A number's name is its metric, then its labels' values, with spaces between."""

    def __init__(self, workers: int, keys: Sequence[str]) -> None:
        """`keys` are the names of the API keys, or only "" where there are none."""
        self._keys = keys
        self._numbers = SharedNumbers(workers, (f"{metric} {key}" for metric in _BY_KEY for key in keys))

    def start_worker(self, slot: int) -> None:
        self._numbers.write_to(slot)

    def end_worker(self, slot: int) -> None:
        """Its connections have ended with it."""
        for key in self._keys:
            self._numbers.clear(slot, f"open_requests {key}")

    def try_open(self, key: str, limit: int | None) -> bool:
        """It counts before it looks, so that two workers cannot both take the last place."""
        self._numbers.add(name := f"open_requests {key}", 1)
        if limit is None or self._numbers.total(name) <= limit:
            return True
        self._numbers.add(name, -1)
        self._numbers.add(f"refusals_total {key}", 1)
        return False

    def close(self, key: str) -> None:
        self._numbers.add(f"open_requests {key}", -1)

    def add_usage(self, key: str, characters: int, audio_seconds: float) -> None:
        if characters:
            self._numbers.add(f"characters_total {key}", characters)
        self._numbers.add(f"audio_seconds_total {key}", audio_seconds)

    def add_request(self, route: str, status: int, seconds: float, first_byte: float | None) -> None:
        self._numbers.add(f"requests_total {route} {status}", 1)
        self._observe(f"request_duration_seconds {route}", seconds)
        if first_byte is not None:
            self._observe(f"first_byte_seconds {route}", first_byte)

    def text(self, only_key: str | None = None) -> str:
        """With `only_key`, nothing but that key's own series."""
        totals, lines = self._numbers.totals(), []
        for metric, (kind, description) in (_BY_KEY if only_key else _BY_KEY | _BY_ROUTE).items():
            lines += [f"# HELP {_PREFIX}{metric} {description}", f"# TYPE {_PREFIX}{metric} {kind}"]
            for name in sorted(name for name in totals if name.startswith(f"{metric} ")):
                _, first, *more = name.split(" ")
                if metric in _BY_KEY and only_key in (None, first):
                    lines.append(f'{_PREFIX}{metric}{{key="{first}"}} {totals[name]}')
                elif metric == "requests_total":
                    lines.append(f'{_PREFIX}{metric}{{route="{first}",status="{more[0]}"}} {totals[name]}')
                elif more == ["sum"]:
                    lines += _histogram(metric, first, totals)
        return "\n".join([*lines, ""])

    def _observe(self, histogram: str, seconds: float) -> None:
        self._numbers.add(f"{histogram} sum", seconds)
        self._numbers.add(f"{histogram} {bisect.bisect_left(_BOUNDS, seconds)}", 1)


def _histogram(metric: str, route: str, totals: dict[str, float]) -> Iterator[str]:
    bounds = [*(f"{bound:g}" for bound in _BOUNDS), "+Inf"]
    counts = list(itertools.accumulate(totals.get(f"{metric} {route} {n}", 0) for n in range(len(bounds))))
    for bound, count in zip(bounds, counts, strict=True):
        yield f'{_PREFIX}{metric}_bucket{{route="{route}",le="{bound}"}} {count}'
    yield f'{_PREFIX}{metric}_sum{{route="{route}"}} {totals[f"{metric} {route} sum"]}'
    yield f'{_PREFIX}{metric}_count{{route="{route}"}} {counts[-1]}'
