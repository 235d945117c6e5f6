"""MiMo-Audio's speed on random weights: through Triton, stage by stage, and as the reference's plain loop.

The reference loads while the server starts, and is measured while the server is idle.
"""

import argparse
import contextlib
import dataclasses
import json
import os
import signal
import tempfile
import time
import traceback
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import tritonclient.grpc as triton_grpc
from mimo_served import Served
from mimo_stages import Stages
from mimo_workload import Figures, Parts, prompt

from tritone import families
from tritone.cli.bench.load import Load
from tritone.families.base import shipped_repository
from tritone.families.mimo.checkpoint.codec import Checkpoint
from tritone.families.mimo.codec.spans import full_lookahead
from tritone.server.address import Address
from tritone.server.process import Server
from tritone.server.repository import loading
from tritone_client import Client

PARTS = ("first", "stream", "load", "plain", "stage", "whole", "live", "transcribe")
_STOPPING_SECONDS = 5


class Results:
    """Prints and saves each part's figures as they come. A part that fails or overruns ends only itself."""

    def __init__(self, file: Path, limit: float) -> None:
        self._file, self._began, self._limit = file, time.monotonic(), limit
        self.figures: dict[str, Figures] = {}
        signal.signal(signal.SIGALRM, self._overrun)

    @contextlib.contextmanager
    def part(self, name: str, most_seconds: float = float("inf")) -> Iterator[Figures]:
        figures = self.figures[name] = {}
        try:
            signal.setitimer(signal.ITIMER_REAL, max(min(most_seconds, self.left()), 0.01))
            try:
                yield figures
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
        except Exception as error:
            traceback.print_exc(limit=-3)
            figures["error"] = f"{type(error).__name__}: {error}"
        rounded = json.loads(json.dumps(figures), parse_float=lambda x: round(float(x), 2))
        print(f"{time.monotonic() - self._began:4.0f} s  {name}", json.dumps(rounded), flush=True)
        self._file.write_text(json.dumps(self.figures, indent=2), encoding="utf-8")

    def left(self) -> float:
        return self._began + self._limit - time.monotonic()

    def _overrun(self, *_: object) -> None:
        raise RuntimeError("out of time")  # not TimeoutError, which waiting for a socket would swallow


def write_weights(model: Path, size: str, device: str) -> None:
    import torch

    from random_weights import mimo as random_weights

    small = dataclasses.replace(random_weights.SMALL, steer=random_weights.FULL.steer)
    random_weights.write(model, random_weights.FULL if size == "full" else small, device)
    torch.cuda.empty_cache()


def served_parts(url: str, model: Path, args: argparse.Namespace, stack: contextlib.ExitStack) -> Parts:
    """The most telling first, in case time runs out."""
    served = Served(url, stack.enter_context(Client(url, timeout=20)))
    stages = Stages(
        stack.enter_context(triton_grpc.InferenceServerClient(url)), prompt(model), args.callers[0]
    )
    window = partial(Load, warmup=args.warmup, seconds=args.seconds, processes=args.processes)
    streams, whole = (partial(served.under_load, model) for model in ("mimo_stream", "mimo"))
    full = full_lookahead(Checkpoint(str(model / "tokenizer")).config)
    return {
        "first audio ms, lookahead 0": partial(served.first_audio, lookahead=0),
        "stream alone": served.one_stream,
        **{f"whole utterances, {n} callers": partial(whole, window(n)) for n in args.callers},
        **{f"live streams, {n}": partial(streams, window(n, live=True)) for n in args.streams},
        **{f"load of {n} streams": partial(streams, window(n)) for n in args.callers},
        "stage llm": stages.llm,
        "stage vocoder": stages.vocoder,
        "stage encoder": stages.encoder,
        "first audio ms, default lookahead": served.first_audio,
        "first audio ms, lookahead 0, new voice": partial(served.first_audio, cloned=True, lookahead=0),
        "transcribe": served.transcription,
        f"first audio ms, lookahead {full}": partial(served.first_audio, lookahead=full),
        "stream alone, lookahead 0": partial(served.one_stream, lookahead=0),
    }


def run(args: argparse.Namespace, model: Path, results: Results, stack: contextlib.ExitStack) -> None:
    with results.part("weights") as figures:
        import torch  # here, or each caller's process would load it too

        device = "cuda" if torch.cuda.is_available() else "cpu"
        figures.update(
            device=torch.cuda.get_device_name() if device == "cuda" else "CPU", cores=os.cpu_count()
        )
        if not (model / "llm/model.safetensors.index.json").exists():  # which is written last
            write_weights(model, args.size, device)
    if "error" in figures:
        return

    server, parts = None, Parts()
    if set(args.only) != {"plain"}:
        variables = {
            "TRITONE_MIMO_MODEL": str(model / "llm"),
            "TRITONE_MIMO_TOKENIZER": str(model / "tokenizer"),
            "TRITONE_DRAIN_SECONDS": "0",
        } | ({"TRITONE_MIMO_VLLM": args.vllm} if args.vllm else {})
        flags, log = loading(families.installed()["mimo"].models), args.out / "mimo-server.log"
        server = Server(Address.private(), shipped_repository(), variables, flags, log)
    if "plain" in args.only:
        with results.part("reference loaded", 60):
            from mimo_plain import PlainLoop

            parts["plain loop"] = PlainLoop(model, device).measure
    if server:
        with results.part("server ready"):
            stack.enter_context(server)
            served = list(served_parts(server.address.grpc_url, model, args, stack).items())
            parts = dict(served[:2]) | parts | dict(served[2:])

    for name, measure in parts.items():
        if name.split()[0] in args.only:
            with results.part(name, args.warmup + args.seconds + 30) as figures:
                figures.update(measure() if results.left() > 0 else {"error": "out of time"})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("results"))
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--model", type=Path, help="where to keep the random weights between runs")
    parser.add_argument("--size", choices=("full", "small"), default="full")
    parser.add_argument("--limit", type=float, default=240, help="seconds for the whole run")
    parser.add_argument("--callers", type=int, nargs="+", default=[384], help="one load for each number")
    parser.add_argument("--streams", type=int, nargs="+", default=[300], help="each played in real time")
    parser.add_argument("--processes", type=int, default=4, help="that the callers are spread over")
    parser.add_argument("--warmup", type=float, default=7, help="seconds of a load before its window")
    parser.add_argument("--seconds", type=float, default=15, help="the window in which a load counts")
    parser.add_argument("--vllm", help="the engine's arguments, as JSON")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    results = Results(args.out / "mimo.json", args.limit - _STOPPING_SECONDS)
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        run(args, (args.model or Path(scratch)).resolve(), results, stack)
    return any(figures.get("error") or figures.get("errors") for figures in results.figures.values())


if __name__ == "__main__":
    raise SystemExit(main())
