"""A run's figures: all of them in a file, and a line for each part."""

import json
from pathlib import Path
from typing import Any

_BRIEF = {
    "audio_seconds_per_second": "{:.0f} audio s/s",
    "first_audio_ms": "first audio {0[p50]:.1f}/{0[p99]:.1f} ms",
    "times_real_time": "{:.1f}x",
    "stalled": "stalled {0}/{requests}",
    "underrun_seconds": "silence {:.2f} s",
    "client_cpu": "client {:.0%}",
    "gpu_percent": "GPU {:.0f}%",
    "busy_cores": "{:.1f} cores",
}
# In the file alone.
_DETAIL = {"target", "rate", "live", "warmup", "seconds", "processes", "format", "requests", "whole_ms"}
_DETAIL |= {"requests_per_second", "first_audible_ms", "worst_underrun_seconds", "concurrency"}
_PROCESSES = 5


class Results:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.figures: dict[str, Any] = {}

    def add(self, name: str, figures: dict[str, Any]) -> None:
        self.figures[name] = figures
        self._path.write_text(json.dumps(self.figures, indent=2), encoding="utf-8")
        print(f"{name}: {_line(figures)}", flush=True)

    @property
    def failed(self) -> bool:
        return any(each.get("error") or each.get("errors") for each in self.figures.values())


def _line(figures: dict[str, Any]) -> str:
    words, detail = [], _DETAIL if "requests" in figures else set()
    for name, value in figures.items():
        if value in (None, {}) or name in detail:
            continue
        if name in _BRIEF:
            words.append(_BRIEF[name].format(value, **figures))
        elif name == "cpu_percent":
            words.append(" ".join(f"{process} {percent}%" for process, percent in value[:_PROCESSES]))
        elif name == "usage":
            words.append(_line(value))
        elif isinstance(value, dict):
            words.append(f"{name} [{_line(value)}]")
        else:
            shown = f"{value:.2f}" if isinstance(value, float) else " ".join(str(value).split())[-300:]
            words.append(f"{name[:150]} {shown}")
    return ", ".join(words)
