"""What every side of the Qwen3-TTS benchmark runs and is asked for, and how its answers are counted."""

import dataclasses
import json
import statistics
from pathlib import Path

import numpy as np
from filelock import FileLock
from parts import Figures, mean_length

from tritone.cli.bench import report
from tritone.cli.bench.call import Call
from tritone.cli.bench.workload import sentences

FRAME_SECONDS = 0.08
# Random weights never stop, so a text gets a frame for each character. These last from 4 to 10 s.
TEXTS = [text for text in sentences() if 50 <= len(text) <= 125]
USUAL_TEXT = sorted(TEXTS, key=len)[len(TEXTS) // 2]
SPEAKER, LANGUAGE = "ryan", "english"


def write_weights(model: Path, size: str, device: str) -> None:
    """A Base checkpoint that also has presets, unless the folder holds one already."""
    import torch

    from random_weights import qwen3 as weights

    model.mkdir(parents=True, exist_ok=True)
    with FileLock(model / "writing"):
        if (model / "complete").exists():
            return
        sizes = weights.FULL_1B7 if size == "full" else dataclasses.replace(weights.SMALL, stop_gain=0)
        weights.write(model, sizes, "base", device, TEXTS)
        config = json.loads((model / "config.json").read_bytes())
        config["talker_config"] |= weights.talker.voices("custom_voice")
        (model / "config.json").write_text(json.dumps(config), encoding="utf-8")
        (model / "complete").touch()
    torch.cuda.empty_cache()


def lasting(frames: int) -> float:
    """Seconds that this many frames reach and one fewer does not, however they are rounded."""
    return (frames - 0.5) * FRAME_SECONDS


def frame_times(calls: list[Call]) -> Figures:
    """From sending a request to having its first frame, and its second."""
    figures = {}
    for frames, name in enumerate(("first_frame_ms", "second_frame_ms"), 1):
        waits = [1000 * (call.playback(lasting(frames)).start - call.sent) for call in calls]
        figures[name] = {f"p{rank}": float(np.percentile(waits, rank)) for rank in (50, 95)}
    return figures


def load_figures(calls: list[Call], seconds: float, client_cpu: float, streamed: bool = True) -> Figures:
    summary = report.summarise(calls, seconds, client_cpu)
    names = ["audio_seconds_per_second", "requests", "errors", "client_cpu"]
    names += ["stalled", "worst_underrun_seconds", "times_real_time"] if streamed else ["whole_ms"]
    figures = {name: summary[name] for name in names} | mean_length(calls)
    if streamed and (timed := [call for call in calls if call.sent >= 0 and not call.error]):
        figures |= frame_times(timed) | {"chunks": statistics.mean(len(call.chunks) for call in timed)}
    return figures
