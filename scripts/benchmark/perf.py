"""Runs NVIDIA's perf_analyzer on each model of a running server. The input files stay, for your own runs."""

import argparse
import base64
import csv
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import tritonclient.grpc as triton_grpc
from tritonclient.utils import np_to_triton_dtype

from tritone.cli.bench.workload import sentences, synthetic_recording
from tritone.core.tensors import Array, Tensors, pick

TEXTS = sentences()[::197]


def call(url: str, model: str, **inputs: str | int | Array) -> Tensors:
    with triton_grpc.InferenceServerClient(url) as client:
        result = client.infer(model, as_inputs(**inputs))
    return {output.name: result.as_numpy(output.name) for output in result.get_response().outputs}


def as_inputs(**inputs: str | int | Array) -> list[Any]:
    tensors = []
    for name, value in inputs.items():
        array = _tensor(value)
        tensor = triton_grpc.InferInput(name, array.shape, np_to_triton_dtype(array.dtype))
        tensor.set_data_from_numpy(array)
        tensors.append(tensor)
    return tensors


def write_inputs(url: str, folder: Path, voices: list[str]) -> dict[str, Path]:
    """A stage's inputs are what the stage before it gives, so they fit the server's checkpoint."""
    requests: dict[str, list[dict[str, Any]]] = {}
    for number, text in enumerate(TEXTS):
        name, count = voices[number % len(voices)], round(1.45 * len(text))
        lengths = {"min_tokens": count, "max_tokens": count}
        voice = call(url, "xtts_conditioning", voice=name)
        prompt = pick(call(url, "xtts_text", text=text) | voice, ["text_tokens", "gpt_cond_latent"])
        made = call(url, "xtts_gpt", **prompt, **lengths)
        own: dict[str, dict[str, Any]] = {
            **{
                model: {"text": text, "voice": name, **lengths}
                for model in ("xtts", "xtts_stream", "xtts_ensemble")
            },
            "xtts_text": {"text": text},
            "xtts_conditioning": {"reference_audio": np.array([synthetic_recording(number)], object)},
            "xtts_gpt": prompt | lengths,
            "xtts_latents": prompt | pick(made, ["tokens"]),
            "xtts_vocoder": pick(made | voice, ["latents", "speaker_embedding"]),
        }
        for model, inputs in own.items():
            requests.setdefault(model, []).append(
                {key: _entry(_tensor(value)) for key, value in inputs.items()}
            )
    for model, data in requests.items():
        (folder / f"{model}.json").write_text(json.dumps({"data": data}), encoding="utf-8")
    return {model: folder / f"{model}.json" for model in requests}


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


def _tensor(value: str | int | Array) -> Array:
    if isinstance(value, str):
        return np.array([value.encode()], object)
    return np.array([value], np.int32) if isinstance(value, int) else value


def _entry(array: Array) -> dict[str, Any]:
    data = (
        b"".join(len(s).to_bytes(4, "little") + s for s in array)
        if array.dtype == object
        else array.tobytes()
    )
    return {"content": {"b64": base64.b64encode(data).decode()}, "shape": array.shape}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", default="127.0.0.1:8001")
    parser.add_argument(
        "--inputs", type=Path, default=Path("results/perf_analyzer"), help="a folder to write"
    )
    parser.add_argument("--voice", action="append", help="a built-in voice; repeat it for more")
    parser.add_argument("--concurrency", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=10)
    args = parser.parse_args()
    args.inputs.mkdir(parents=True, exist_ok=True)
    for model, file in write_inputs(args.url, args.inputs, args.voice or [""]).items():
        print(model, measure(args.url, model, file, args.concurrency, args.seconds))
    print("xtts_stream, first response (ms):", first_response_ms(args.url, args.inputs / "xtts_stream.json"))
