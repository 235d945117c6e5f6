"""BART's summaries per second, 800 tokens in and 100 out: Tritone, transformers and CTranslate2.

Each side has a process of its own. They load side by side, and are then measured one at a time.
"""

import argparse
import contextlib
import importlib.util
import json
import multiprocessing
import os
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil
from summaries_load import STAGE, TEXT_MODEL, Callers
from summaries_peers import Sweep
from summaries_workload import CASES, SIZES, Record, Workload, articles, write_checkpoint

from tritone.families.base import shipped_repository
from tritone.server.address import Address
from tritone.server.process import Server
from tritone.server.repository import loading

# Each side's share of the time that is left when its turn comes. Tritone's includes its start.
SHARES = {"tritone": 4.5, "transformers": 2, "ctranslate2": 1}
USUAL = list(SHARES)
SHARES |= {"transformers-cudnn": 2, "transformers-compiled": 6}
_GRACE_SECONDS = 3


class Side:
    """A process that loads at once, and measures when told to."""

    def __init__(self, name: str, args: argparse.Namespace, scratch: Path) -> None:
        context = multiprocessing.get_context("spawn")
        self._name, (self._pipe, theirs) = name, context.Pipe()
        self._process = context.Process(target=_side, args=(name, args, scratch, theirs))
        self._process.start()
        theirs.close()

    def load(self, workload: Workload) -> None:
        self._pipe.send(workload)

    def wait_until_loaded(self, deadline: float) -> None:
        self._pipe.poll(max(deadline - time.monotonic(), 0))

    def measure(self, deadline: float, record: Record) -> None:
        failure = "out of time"
        with contextlib.suppress(ConnectionError):
            self._pipe.send(deadline)
        try:
            while self._pipe.poll(max(deadline + _GRACE_SECONDS - time.monotonic(), 0)):
                if (message := self._pipe.recv()) is None:
                    return
                record(f"{self._name} {message[0]}", message[1])
        except (EOFError, ConnectionError):
            self._process.join(1)
            failure = f"its process ended with status {self._process.exitcode}"
        record(f"{self._name} stopped", {"error": failure})

    def close(self) -> None:
        """Leaves the card's memory to the next side."""
        if self._process.is_alive():
            children = psutil.Process(self._process.pid).children(recursive=True)
            self._process.terminate()
            self._process.join(_GRACE_SECONDS)
            for process in [*children, self._process]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
        self._process.join()


def _side(name: str, args: argparse.Namespace, scratch: Path, pipe: Connection) -> None:
    def record(label: str, figures: dict[str, Any]) -> None:
        pipe.send((label, figures))

    def turn() -> float:
        record("loaded", {"seconds": time.monotonic() - began})
        return float(pipe.recv())

    workload, began = pipe.recv(), time.monotonic()
    with _recording_failure("stopped", record):
        if name == "tritone":
            _tritone(args, workload, turn, record)
        else:
            Sweep(name, replace(workload, cases=args.peer_cases or args.cases), scratch, args.rows).run(
                turn(), record
            )
    pipe.send(None)


def _tritone(args: argparse.Namespace, workload: Workload, turn: Callable[[], float], record: Record) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the server is stopped
    address, log = Address.private(), args.out / "summaries-server.log"
    callers = Callers(address.grpc_url, workload, min(args.clients, args.concurrency))
    variables = {"TRITONE_BART_MODEL": str(workload.model), "TRITONE_DRAIN_SECONDS": "0"}
    if args.vllm:
        variables["TRITONE_BART_VLLM"] = args.vllm
    with Server(address, shipped_repository(), variables, loading([TEXT_MODEL, STAGE]), log):
        turn()
        for case in workload.cases:
            with _recording_failure(label := f"{case} alone", record):
                record(label, callers.alone(case))
        for model in args.targets:
            for case in workload.cases:
                with _recording_failure(label := case if model == TEXT_MODEL else f"{case} stage", record):
                    seconds = args.seconds[min(workload.cases.index(case), len(args.seconds) - 1)]
                    record(label, callers.load(model, case, args.concurrency, seconds))


@contextlib.contextmanager
def _recording_failure(label: str, record: Record) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        traceback.print_exc()
        record(label, {"error": f"{type(error).__name__}: {error}"})


def run(args: argparse.Namespace, scratch: Path) -> None:
    began, figures = time.monotonic(), dict[str, Any]()
    end = began + args.limit - 2 * _GRACE_SECONDS

    def record(name: str, values: dict[str, Any]) -> None:
        figures[name] = values
        rounded = json.loads(json.dumps(values), parse_float=lambda x: round(float(x), 3))
        print(f"{time.monotonic() - began:4.0f} s  {name}", json.dumps(rounded), flush=True)
        (args.out / "summaries.json").write_text(json.dumps(figures, indent=2), encoding="utf-8")

    import torch  # here, or each caller's process would load it too

    device, model = (
        "cuda" if torch.cuda.is_available() else "cpu",
        (args.model or scratch / "model").resolve(),
    )
    if not model.exists():
        write_checkpoint(model, args.size, device)
        torch.cuda.empty_cache()
    workload = Workload(model, device, args.cases, *articles(model, max(4 * args.concurrency, 64)))
    hardware = torch.cuda.get_device_name() if device == "cuda" else "CPU"
    record("machine", {"device": hardware, "cores": os.cpu_count(), "dtype": workload.dtype})

    names = [name for name in SHARES if name in args.only]
    if "ctranslate2" in names and not importlib.util.find_spec("ctranslate2"):
        names.remove("ctranslate2")
        record("ctranslate2 stopped", {"error": "it is not installed"})
    with contextlib.ExitStack() as stack:
        sides = [stack.enter_context(contextlib.closing(Side(name, args, scratch))) for name in names]
        for side in sides:
            side.load(workload)
        for side in sides if device == "cpu" else []:  # there, loading would slow whichever side is measured
            side.wait_until_loaded(end)
        for n, side in enumerate(sides):
            share, now = SHARES[names[n]] / sum(SHARES[name] for name in names[n:]), time.monotonic()
            side.measure(now + share * (end - now), record)
            side.close()

    rates = {name: values["per_second"] for name, values in figures.items() if "per_second" in values}
    for case in args.cases:
        if ours := rates.get(f"tritone {case}"):
            peers = [name for name in names[1:] if f"{name} {case}" in rates]
            record(f"ratio {case}", {name: ours / rates[f"{name} {case}"] for name in peers})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("results"))
    parser.add_argument("--only", nargs="+", choices=SHARES, default=USUAL)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--peer-cases", nargs="+", choices=CASES, help="if they differ from --cases")
    parser.add_argument("--targets", nargs="+", choices=[TEXT_MODEL, STAGE], default=[TEXT_MODEL, STAGE])
    parser.add_argument("--model", type=Path, help="a checkpoint, or where to keep the random one")
    parser.add_argument("--size", choices=SIZES, default="full", help="of the random checkpoint")
    parser.add_argument("--limit", type=float, default=148, help="seconds for the whole run")
    parser.add_argument("--rows", type=int, nargs="+", help="the peers' batch sizes times beams, rising")
    parser.add_argument("--concurrency", type=int, default=512, help="Tritone's callers")
    parser.add_argument("--clients", type=int, default=4, help="the processes that they are spread over")
    parser.add_argument(
        "--seconds", type=float, nargs="+", default=[2], help="the shortest window, for all cases or for each"
    )
    parser.add_argument("--vllm", help="the engine's arguments, as JSON")
    args = parser.parse_args()
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    args.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        run(args, Path(scratch))


if __name__ == "__main__":
    main()
