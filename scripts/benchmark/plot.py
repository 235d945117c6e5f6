"""The README's plot of throughput against the time to first audio."""

import argparse
import json
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter


def draw(figures: dict[str, Any], path: Path) -> None:
    runs = [run for name, run in figures.items() if name == "one-stream" or name.startswith("streams-")]
    runs = sorted((run for run in runs if run.get("first_audio_ms")), key=lambda run: run["concurrency"])
    speeds = [run["audio_seconds_per_second"] for run in runs]
    figure = Figure((7, 4), dpi=110, layout="constrained")
    axes = figure.subplots()
    for rank, style in (("p50", "o-"), ("p99", ".:")):
        waits = [run["first_audio_ms"][rank] for run in runs]
        axes.loglog(speeds, waits, style, color="tab:blue", label=f"Tritone, {rank}")
    for run, speed in zip(runs, speeds, strict=True):
        point = speed, run["first_audio_ms"]["p50"]
        axes.annotate(str(run["concurrency"]), point, (6, -11), textcoords="offset points")
    if "first_audio_p50_ms" in (coqui := figures.get("coqui", {})):
        point = coqui["audio_seconds_per_second"], coqui["first_audio_p50_ms"]
        axes.loglog(*point, "s", color="tab:orange", label="coqui-tts, p50")
    axes.set(xlabel="audio seconds per second", ylabel="first audio (ms)", ylim=(5, 1000), xlim=(1, 5000))
    axes.set_title("XTTS-v2 on one GPU; labels are concurrent streams")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(ScalarFormatter())
    axes.grid(which="both", alpha=0.2)
    axes.legend(loc="lower left")
    figure.savefig(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path, nargs="+", help="figures.json, from each run of everything.py")
    parser.add_argument("--out", type=Path, default=Path("docs/throughput.png"))
    args = parser.parse_args()
    draw(
        {name: run for path in args.figures for name, run in json.loads(path.read_bytes()).items()}, args.out
    )
