"""What the benchmarks of single families share: a run in parts, and ways to time one request."""

import argparse
import contextlib
import json
import os
import random
import signal
import statistics
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from tritone.cli.bench.call import Call
from tritone.cli.bench.workload import Workload
from tritone_client import Client

Figures = dict[str, Any]
Parts = dict[str, Callable[[], Figures]]  # a name's first word is what --only selects

_STOPPING_SECONDS = 5
_SETTLE_SECONDS = 0.04  # for a cancelled request to leave the engine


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

    def measure(self, parts: Parts, args: argparse.Namespace) -> None:
        """Those that --only selects."""
        for name, measure in parts.items():
            if name.split()[0] in args.only:
                with self.part(name, args.warmup + args.seconds + 30) as figures:
                    figures.update(measure() if self.left() > 0 else {"error": "out of time"})

    def left(self) -> float:
        return self._began + self._limit - time.monotonic()

    def _overrun(self, *_: object) -> None:
        raise RuntimeError("out of time")  # not TimeoutError, which waiting for a socket would swallow


def parser_of(
    description: str, parts: Sequence[str], warmup: float, seconds: float
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--out", type=Path, default=Path("results"))
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--model", type=Path, help="where to keep the random weights between runs")
    parser.add_argument("--size", choices=("full", "small"), default="full")
    parser.add_argument("--limit", type=float, default=240, help="seconds for the whole run")
    parser.add_argument("--processes", type=int, default=4, help="that the callers are spread over")
    parser.add_argument("--warmup", type=float, default=warmup, help="seconds of a load before its window")
    parser.add_argument("--seconds", type=float, default=seconds, help="the window in which a load counts")
    parser.add_argument("--vllm", help="the engine's arguments, as JSON")
    return parser


def carry_out(
    run: Callable[[argparse.Namespace, Path, Results, contextlib.ExitStack], None],
    args: argparse.Namespace,
    family: str,
) -> int:
    """`run` also gets the folder for the weights. Returns the exit status."""
    args.out.mkdir(parents=True, exist_ok=True)
    results = Results(args.out / f"{family}.json", args.limit - _STOPPING_SECONDS)
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        run(args, (args.model or Path(scratch)).resolve(), results, stack)
    return any(figures.get("error") or figures.get("errors") for figures in results.figures.values())


def device_of(figures: Figures) -> str:
    """Where weights are drawn and a reference runs. `figures` gets a description of the machine."""
    import torch  # here, or each caller's process would load it too

    on_gpu = torch.cuda.is_available()
    figures.update(device=torch.cuda.get_device_name() if on_gpu else "CPU", cores=os.cpu_count())
    return "cuda" if on_gpu else "cpu"


def one_stream(client: Client, workload: Workload, enough: float = float("inf")) -> Call:
    """It is dropped once it has `enough` seconds of audio."""
    request, call = workload.request(random.Random()), Call(0)
    began = time.perf_counter()
    with contextlib.closing(client.stream(**request)) as chunks:
        for audio in chunks:
            call.chunks.append((time.perf_counter() - began, audio.seconds))
            if call.seconds >= enough:
                break
    if not call.seconds:
        raise RuntimeError("the reply had no audio")
    return call


def openings(client: Client, workload: Workload, enough: float, count: int, seconds: float) -> list[Call]:
    """The starts of `count` streams on an idle server, or of as many as fit in `seconds`."""
    calls, end = list[Call](), time.monotonic() + seconds
    while len(calls) < count and time.monotonic() < end:
        time.sleep(_SETTLE_SECONDS)
        calls.append(one_stream(client, workload, enough))
    return calls


def mean_length(calls: list[Call]) -> Figures:
    return {"audio_seconds": statistics.mean([call.seconds for call in calls if not call.error] or [0])}


def median_ms(work: Callable[[], object], seconds: float = 0.3) -> float:
    """After one call to warm up: of as many as fit in `seconds`, and at least one."""
    work()
    times = list[float]()
    while sum(times) < seconds:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times)
