"""Figures from NVIDIA's perf_analyzer, as a check on `tritone bench`, and plain calls to stages."""

import csv
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from tritone import families
from tritone.cli import stage_calls
from tritone.cli.bench import analyzer_inputs
from tritone.core.tensors import Array, Tensors

TEXTS = analyzer_inputs.built_in_texts(families.default())
_ENTRY_MODELS = "xtts", "xtts_stream", "xtts_ensemble"
_STAGES = "xtts_text", "xtts_conditioning", "xtts_gpt", "xtts_latents", "xtts_vocoder"


def call(url: str, model: str, **inputs: str | int | Array) -> Tensors:
    with stage_calls.calling(url) as send:
        return send(model, stage_calls.as_tensors(**inputs))


def as_inputs(**inputs: str | int | Array) -> list[Any]:
    return stage_calls.as_inputs(stage_calls.as_tensors(**inputs))


def write_inputs(url: str, folder: Path, voices: list[str]) -> dict[str, Path]:
    files = {model: folder / f"{model}.json" for model in (*_ENTRY_MODELS, *_STAGES)}
    with stage_calls.calling(url) as send:
        for model, file in files.items():
            made = analyzer_inputs.requests(families.default(), model, send, TEXTS, voices, 1.45)
            analyzer_inputs.write(file, made)
    return files


def measure(url: str, model: str, inputs: Path, concurrency: int, seconds: float) -> dict[str, float]:
    window = f"--measurement-interval={int(seconds * 1000 / 3.6)}"  # it takes three, each a fifth longer
    flags = f"--concurrency-range={concurrency}", window, "--stability-percentage=999", "-f"
    [row] = csv.DictReader(_analyze(url, model, inputs, *flags).splitlines())
    return {
        "requests_per_second": float(row["Inferences/Second"]),
        "whole_p50_ms": float(row["p50 latency"]) / 1000,
    }


def first_response_ms(url: str, inputs: Path) -> float:
    """The median for one stream. Only the export has it, which holds every sample as text: keep it short."""
    export = _analyze(url, "xtts_stream", inputs, f"--request-count={len(TEXTS)}", "--profile-export-file")
    requests = json.loads(export, strict=False)["experiments"][0]["requests"]
    return float(np.median([each["response_timestamps"][0] - each["timestamp"] for each in requests])) / 1e6


def _analyze(url: str, model: str, inputs: Path, *flags: str) -> str:
    """The last flag takes a file, whose text is returned."""
    command = ["perf_analyzer", "-m", model, "-i", "grpc", "-u", url, "--async", f"--input-data={inputs}"]
    command += ["--streaming"] * model.endswith("_stream")
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([*command, *flags, f"{scratch}/result"], check=True, stdout=subprocess.PIPE)
        return Path(scratch, "result").read_text("utf-8", "replace")
