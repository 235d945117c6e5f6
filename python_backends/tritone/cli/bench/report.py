"""From recorded calls to figures."""

from collections import Counter
from typing import Any

import numpy as np

from tritone.cli.bench.load import Call

FIRST_AUDIO_SECONDS = 0.08
_BUSY_CLIENT = 0.8


def summarise(calls: list[Call], seconds: float, client_cpu: float) -> dict[str, Any]:
    """Rates count what arrived within the window; latencies, the calls that were sent within it."""
    good = [call for call in calls if not call.error]
    timed = [(call, *call.playback(FIRST_AUDIO_SECONDS)) for call in good if call.sent >= 0]
    audible = [start - call.sent + call.silence for call, start, _, _ in timed if call.silence is not None]
    speeds = [
        sum(length for _, length in call.chunks) / (call.chunks[-1][0] - call.sent) for call, *_ in timed
    ]
    delivered = sum(length for call in good for arrival, length in call.chunks if 0 <= arrival < seconds)
    return {
        "audio_seconds_per_second": delivered / seconds,
        "requests_per_second": sum(0 <= call.chunks[-1][0] < seconds for call in good) / seconds,
        "first_audio_ms": _percentiles([start - call.sent for call, start, _, _ in timed]),
        "first_audible_ms": _percentiles(audible),
        "whole_ms": _percentiles([call.chunks[-1][0] - call.sent for call, *_ in timed]),
        "times_real_time": float(np.median(speeds)) if speeds else None,
        "requests": len(timed),
        "stalled": sum(stalled for *_, stalled in timed),
        "errors": dict(Counter(call.error for call in calls if call.error)),
        "client_cpu": client_cpu,
    }


def table(figures: dict[str, Any]) -> str:
    def spread(name: str) -> str:
        return "p50 {p50:.1f} ms, p99 {p99:.1f} ms".format(**figures[name]) if figures[name] else "-"

    rows = {
        "audio seconds per second": f"{figures['audio_seconds_per_second']:.1f}",
        "requests per second": f"{figures['requests_per_second']:.1f}",
        "first audio": spread("first_audio_ms"),
        "first audible sample": spread("first_audible_ms"),
        "whole request": spread("whole_ms"),
        "times real time, per request": f"{figures['times_real_time'] or 0:.1f}",
        "streams that stalled": f"{figures['stalled']} of {figures['requests']}",
        "errors": str(sum(figures["errors"].values())),
        "busiest client process": f"{figures['client_cpu']:.0%} of a core",
    }
    lines = [f"{name:<30}{value}" for name, value in rows.items()]
    lines += [f"  {count} x {error}" for error, count in figures["errors"].items()]
    if figures["client_cpu"] > _BUSY_CLIENT:
        lines.append("The client may be the bottleneck: raise --processes.")
    return "\n".join(lines)


def _percentiles(seconds: list[float]) -> dict[str, float] | None:
    if not seconds:
        return None
    return {f"p{rank}": 1000 * float(np.percentile(seconds, rank)) for rank in (50, 99)}
