"""From recorded calls to figures."""

from collections import Counter
from typing import Any

import numpy as np

from tritone.cli.bench.call import Call
from tritone.cli.bench.workload import KINDS

FIRST_AUDIO_SECONDS = 0.08
_BUSY_CLIENT = 0.8


def summarise(calls: list[Call], seconds: float, client_cpu: float) -> dict[str, Any]:
    """Rates count what arrived within the window; latencies, the calls that were sent within it."""
    figures = _figures(calls, seconds) | {"client_cpu": client_cpu}
    kinds = {kind: [call for call in calls if call.kind == kind] for kind in KINDS}
    if by_kind := {kind: _figures(own, seconds) for kind, own in kinds.items() if own}:
        figures["kinds"] = by_kind
    return figures


def _figures(calls: list[Call], seconds: float) -> dict[str, Any]:
    good = [call for call in calls if not call.error]
    timed = [(call, call.playback(FIRST_AUDIO_SECONDS)) for call in good if call.sent >= 0]
    audible = [played.start - call.sent + call.silence for call, played in timed if call.silence is not None]
    speeds = [call.seconds / (call.chunks[-1][0] - call.sent) for call, _ in timed]
    underruns = [played.underrun for _, played in timed if played.underrun]
    delivered = sum(length for call in good for arrival, length in call.chunks if 0 <= arrival < seconds)
    ends = [call.chunks[-1][0] for call in good if not call.cancelled]
    return {
        "audio_seconds_per_second": delivered / seconds,
        "requests_per_second": sum(0 <= end < seconds for end in ends) / seconds,
        "first_audio_ms": _percentiles([played.start - call.sent for call, played in timed]),
        "first_audible_ms": _percentiles(audible),
        "whole_ms": _percentiles([call.chunks[-1][0] - call.sent for call, _ in timed if not call.cancelled]),
        "times_real_time": float(np.median(speeds)) if speeds else None,
        "requests": len(timed),
        "stalled": len(underruns),
        "underrun_seconds": sum(underruns),
        "worst_underrun_seconds": max(underruns, default=0),
        "errors": dict(Counter(call.error for call in calls if call.error)),
    }


def table(figures: dict[str, Any]) -> str:
    lines = _rows(figures)
    lines.append(f"{'busiest client process':<30}{figures['client_cpu']:.0%} of a core")
    lines += [f"  {count} x {error}" for error, count in figures["errors"].items()]
    if figures["client_cpu"] > _BUSY_CLIENT:
        lines.append("The client may be the bottleneck: raise --processes.")
    for kind, own in figures.get("kinds", {}).items():
        lines += ["", f"{kind.capitalize()}s", *_rows(own)]
    return "\n".join(lines)


def _rows(figures: dict[str, Any]) -> list[str]:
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
        "silence in them (underrun)": f"{figures['underrun_seconds']:.2f} s, "
        f"at most {figures['worst_underrun_seconds']:.2f} s in one",
        "errors": str(sum(figures["errors"].values())),
    }
    return [f"{name:<30}{value}" for name, value in rows.items()]


def _percentiles(seconds: list[float]) -> dict[str, float] | None:
    if not seconds:
        return None
    return {f"p{rank}": 1000 * float(np.percentile(seconds, rank)) for rank in (50, 99)}
