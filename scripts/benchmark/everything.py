"""Every figure of docs/performance.md, on this machine's GPU: full size, random weights, shipped settings."""

import argparse
import contextlib
import json
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import first_audio
import perf
import plot
import pynvml

from random_weights import xtts as random_weights
from tritone.cli.bench.workload import sentences
from tritone.server.process import Address
from tritone_client import Client

HERE = Path(__file__).parent
TRITONE = [sys.executable, "-m", "tritone"]
VOICES = 16
STORED = [f"--voice=noise-{number + 1}" for number in range(VOICES)]
LOADS = {
    "one-stream": [*STORED, "--warmup=1", "--seconds=4"],
    "new-voice": ["--new-voices", "--warmup=1", "--seconds=4"],
    "one-sentence": [*STORED, "--target=xtts", "--warmup=1", "--seconds=3"],
    "whole": [*STORED, "--target=xtts", "--concurrency=768", "--warmup=4", "--seconds=12"],
    "live": [*STORED, "--concurrency=500", "--live", "--warmup=6", "--seconds=15"],
    "poisson": [*STORED, "--rate=100", "--warmup=2", "--seconds=6"],
    **{
        f"streams-{n}": [*STORED, f"--concurrency={n}", "--warmup=2", "--seconds=4"]
        for n in (4, 16, 64, 256, 512)
    },
}
PARTS = [*LOADS, "ljspeech", "document", "perf-analyzer", "small", "coqui"]


class Benchmark:
    def __init__(self, args: argparse.Namespace, scratch: Path) -> None:
        self._args, self._scratch = args, scratch
        self._parts = set(args.only or PARTS)
        self._model = args.model or scratch / "model"
        self.figures: dict[str, Any] = {}

    def run(self) -> None:
        if not self._model.exists():
            size = getattr(random_weights, self._args.size.upper())
            random_weights.write(self._model, size, self._args.data / "xtts/vocab.json", VOICES)
        with self._serve("first-start"):
            for name in filter(self._parts.__contains__, LOADS):
                self._record(name, self._bench(*LOADS[name]))
            if "ljspeech" in self._parts:
                self._record("ljspeech", self._ljspeech())
            if "document" in self._parts:
                self._record("document", self._document())
            if "perf-analyzer" in self._parts:
                self._perf_analyzer()
        if "small" in self._parts:
            with self._serve("restart"):
                pass
            with _peak_memory() as peak, self._serve("small-start", "--profile=small"):
                figures = self._bench(*STORED, "--concurrency=20", "--warmup=1", "--seconds=4")
                cloning = self._bench("--new-voices", "--warmup=1", "--seconds=3")
                self._record("first-audio", first_audio.parts(self._url))
            self._record("small", figures | {"gpu_gigabytes": peak[0] / 1e9, "new_voice": cloning})
        if "coqui" in self._parts:
            command = [self._args.oracle, HERE / "coqui.py", self._args.data]
            texts = "\n".join(sentences()[::997])
            self._record("coqui", json.loads(subprocess.check_output(command, input=texts, text=True)))

    @contextlib.contextmanager
    def _serve(self, name: str, *flags: str) -> Iterator[None]:
        address, log, began = Address.private(), self._args.out / f"{name}.log", time.monotonic()
        ports = [f"--{kind}-port={getattr(address, kind)}" for kind in ("http", "grpc", "metrics")]
        self._url = address.grpc_url
        command = [*TRITONE, "serve", f"--model={self._model}", *ports, "--api-port=0", *flags]
        with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
            try:
                while b"Tritone is ready" not in log.read_bytes():
                    if server.poll() is not None:
                        sys.exit(log.read_text(errors="replace")[-5000:])
                    time.sleep(0.1)
                self._record(name, {"seconds": time.monotonic() - began})
                yield
            finally:
                server.send_signal(signal.SIGTERM)

    def _bench(self, *flags: str) -> dict[str, Any]:
        result = self._scratch / "figures.json"
        result.unlink(missing_ok=True)
        command = [*TRITONE, "bench", f"--url={self._url}", "--tokens-per-character=1.45", f"--json={result}"]
        run = subprocess.run([*command, *flags], stdout=subprocess.PIPE, text=True, check=False)
        if run.returncode:
            sys.exit(run.stdout)
        return dict(json.loads(result.read_bytes()))

    def _ljspeech(self) -> dict[str, Any]:
        folder, texts = self._args.data / "ljspeech", self._scratch / "ljspeech.txt"
        rows = (folder / "metadata.csv").read_text(encoding="utf-8").splitlines()
        texts.write_text("\n".join(row.split("|")[1] for row in rows), encoding="utf-8")
        voices = [f"--voice={path}" for path in sorted(folder.glob("*.flac"))]
        return self._bench(f"--file={texts}", *voices, "--concurrency=64", "--warmup=2", "--seconds=8")

    def _document(self) -> dict[str, Any]:
        """100,000 characters in one request; then again, with a live caller beside it."""
        text = " ".join(sentences()[::2])[:100_000]
        tokens = round(1.45 * len(text) / len(perf.call(self._url, "xtts_text", text=text)["segments"]))
        with Client(self._url) as client:
            began = time.monotonic()
            audio = sum(chunk.seconds for chunk in client.stream(text, min_tokens=tokens, max_tokens=tokens))
            seconds, done = time.monotonic() - began, threading.Event()

            def narrate() -> None:
                while not done.is_set():
                    for _ in client.stream(text, min_tokens=tokens, max_tokens=tokens):
                        if done.is_set():
                            break

            (narrator := threading.Thread(target=narrate)).start()
            beside = self._bench(*STORED, "--concurrency=4", "--warmup=1", "--seconds=4")
            done.set()
            narrator.join()
        return {"seconds": seconds, "audio_seconds": audio, "callers_beside_it": beside}

    def _perf_analyzer(self) -> None:
        inputs = perf.write_inputs(self._url, self._scratch, [flag.partition("=")[2] for flag in STORED])
        for model, file in inputs.items():
            self._record(f"perf-analyzer {model}", perf.measure(self._url, model, file, 16, seconds=4))
        first = perf.first_response_ms(self._url, inputs["xtts_stream"])
        self._record("perf-analyzer one stream", {"first_response_p50_ms": first})
        texts = self._scratch / "perf.txt"
        texts.write_text("\n".join(perf.TEXTS), encoding="utf-8")
        for model in ("xtts", "xtts_stream"):
            flags = f"--target={model}", f"--file={texts}", "--concurrency=16", "--warmup=1", "--seconds=4"
            self._record(f"bench {model}", self._bench(*STORED, *flags))

    def _record(self, name: str, figures: dict[str, Any]) -> None:
        self.figures[name] = figures
        print(name, json.dumps(json.loads(json.dumps(figures), parse_float=lambda x: round(float(x), 2))))
        (self._args.out / "figures.json").write_text(json.dumps(self.figures, indent=2), encoding="utf-8")


@contextlib.contextmanager
def _peak_memory() -> Iterator[list[int]]:
    """The most bytes that the card had in use, over what it had before."""
    pynvml.nvmlInit()
    card, peak, done = pynvml.nvmlDeviceGetHandleByIndex(0), [0], threading.Event()
    before = pynvml.nvmlDeviceGetMemoryInfo(card).used

    def watch() -> None:
        while not done.wait(0.05):
            peak[0] = max(peak[0], pynvml.nvmlDeviceGetMemoryInfo(card).used - before)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield peak
    finally:
        done.set()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="a folder with xtts/vocab.json, xtts/config.json and ljspeech/"
    )
    parser.add_argument("--out", type=Path, default=Path("results"))
    parser.add_argument("--only", nargs="+", choices=PARTS)
    parser.add_argument("--model", type=Path, help="where to keep the random checkpoint between runs")
    parser.add_argument("--size", choices=["full", "small"], default="full")
    parser.add_argument("--oracle", default=".venv-oracle/bin/python", help="a Python that has coqui-tts")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        (benchmark := Benchmark(args, Path(scratch))).run()
    if "coqui" in benchmark.figures:
        plot.draw(benchmark.figures, args.out / "throughput.png")


if __name__ == "__main__":
    main()
