"""XTTS's figures in docs/performance.md, on the first GPU: full size, random weights, shipped settings."""

import argparse
import contextlib
import json
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import first_audio
import interruption
import monitor
import plot
from loads import LISTENER_WINDOWS, VOICES, Figures, Loads
from processes import serving, started
from results import Results

from tritone.cli.bench.workload import sentences

_START_SECONDS = 240  # for a server that has yet to compile its kernels
_SPARE_SECONDS = 40  # beyond its windows, before a part counts as hung

# No head of random weights follows the text. These are as many as are ever chosen.
_HEADS = {"full": "10:3,19:0,29:7", "small": "0:0,1:0,1:1"}


class Setup(NamedTuple):
    """How a server is started."""

    name: str = "default"
    flags: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()
    gib: int = 0  # all that is left free of the card


class Part(NamedTuple):
    measure: Callable[[Loads], Figures]
    setup: Setup = Setup()
    windows: float = 1  # about how long it takes


def parts(args: argparse.Namespace) -> dict[str, dict[str, Part]]:
    """By group, in the order in which they run. Loads that can overload the server come late."""

    def streams(count: int, windows: float) -> Part:
        return Part(lambda on: on.bench(callers=count, warmup=2, windows=windows))

    def live(count: int) -> Part:
        return Part(lambda on: on.live(count))

    def small(on: Loads) -> Figures:
        figures = on.bench(callers=20, windows=1 / 3)
        return figures | {"new_voice": on.bench("--new-voices", windows=1 / 5)}

    def lossy(name: str, option: str) -> Part:
        return Part(Loads.whole, Setup(name, variables=(("TRITONE_VLLM", json.dumps({option: "fp8"})),)))

    def card(gib: int) -> Part:
        setup = Setup(f"card-{gib}", variables=(("TRITONE_GPU_GIB", str(gib)),), gib=gib)
        segments = 16 if gib >= 10 else 1  # a full batch of xtts_latents, unless that stage is on the CPU
        return Part(lambda on: on.every_stage(segments), setup)

    return {
        "main": {
            "one-stream": Part(lambda on: on.bench()),
            "new-voice": Part(lambda on: on.bench("--new-voices")),
            "one-sentence": Part(lambda on: on.bench("--target=xtts")),
            "gateway-one-stream": Part(lambda on: on.bench(*on.gateway("pcm"))),
            "whole": Part(Loads.whole),
            "streams-256": streams(256, 1),
            "gateway-pcm": Part(lambda on: on.bench(*on.gateway("pcm"), callers=256, warmup=2)),
            "speak": Part(lambda on: on.speak("m4b"), windows=2),
            "document": Part(Loads.document),
            **{f"live-{count}": live(count) for count in args.live},
            "gateway-mp3": Part(lambda on: on.live(args.mp3, *on.gateway("mp3"))),
            "listener": Part(Loads.listener, windows=LISTENER_WINDOWS),
        },
        "agents": {
            "words-whole": Part(lambda on: on.whole("--word-timestamps")),
            "words-streams": Part(lambda on: on.bench("--word-timestamps", callers=256, warmup=2)),
            "cancel": Part(lambda on: interruption.measure(on.server)),
        },
        "cards": {f"card-{gib}": card(gib) for gib in (8, 10, 24)},
        "curve": {f"streams-{count}": streams(count, 1 / 4) for count in (4, 16, 64, 512)},
        "others": {
            "mixed": Part(lambda on: on.live(1000, "--mix=900:98:2")),
            "poisson": Part(lambda on: on.bench(f"--rate={100 * on.scale}", warmup=2)),
            "gateway-english": Part(lambda on: on.bench(*on.gateway("pcm"), "--language=en")),
            "speak-mp3": Part(lambda on: on.speak("mp3"), windows=2),
            "speak-opus": Part(lambda on: on.speak("opus"), windows=2),
            "ljspeech": Part(lambda on: on.ljspeech(args.data / "ljspeech")),
            "first-audio": Part(lambda on: first_audio.parts(on.server.url)),
            "perf-analyzer": Part(Loads.perf_analyzer, windows=4),
            "small": Part(small, Setup("small", ("--profile=small",))),
        },
        "lossy": {
            "fp8-cache": lossy("fp8-cache", "kv_cache_dtype"),
            "fp8-weights": lossy("fp8-weights", "quantization"),
        },
    }


class Benchmark:
    def __init__(self, args: argparse.Namespace, scratch: Path) -> None:
        self._args, self._scratch, self._card = args, scratch, monitor.Card()
        self._model = args.model or scratch / "model"
        self.results = Results(args.out / "figures.json")
        self.results.add("host", {"card": self._card.name(), "cores": monitor.cores(), "size": args.size})

    def run(self, chosen: dict[str, Part]) -> None:
        if chosen and not self._model.exists():
            from random_weights import xtts  # it loads torch

            size = getattr(xtts, self._args.size.upper())
            xtts.write(self._model, size, self._args.data / "xtts/vocab.json", len(VOICES))
        for setup in dict.fromkeys(part.setup for part in chosen.values()):
            waiting = {name: part for name, part in chosen.items() if part.setup == setup}
            while waiting:
                self._serve(setup, waiting)

    def coqui(self) -> None:
        def measure() -> Figures:
            command = [self._args.oracle, Path(__file__).with_name("coqui.py"), self._args.data]
            with (
                (log := self._args.out / "coqui.log").open("w") as errors,
                started(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors) as process,
            ):
                output = process.communicate("\n".join(sentences()[::997]).encode())[0]
            if process.returncode:
                raise RuntimeError(log.read_text(errors="replace")[-1000:])
            return dict(json.loads(output.splitlines()[-1]))

        self.results.add("coqui", _attempt(measure, _START_SECONDS))

    def _serve(self, setup: Setup, waiting: dict[str, Part]) -> None:
        """Takes parts from `waiting`, until none is left or the server no longer answers."""
        args, title = self._args, f"{setup.name}-start"
        while title in self.results.figures:
            title += "-again"
        variables = dict(setup.variables) | {"TRITONE_ALIGNMENT_HEADS": _HEADS[args.size]}
        with (
            monitor.only_free(setup.gib) if setup.gib else contextlib.nullcontext(),
            self._card.peak_memory() as memory,
            contextlib.ExitStack() as stack,
        ):
            began = time.monotonic()
            try:
                with _deadline(_START_SECONDS):
                    server = stack.enter_context(
                        serving(self._model, args.out / f"{title}.log", setup.flags, variables)
                    )
            except (RuntimeError, Hung) as error:
                self.results.add(title, {"error": str(error), "skipped": " ".join(waiting)})
                waiting.clear()
                return
            self.results.add(title, {"seconds": time.monotonic() - began})
            loads = Loads(server, self._card, self._scratch, args.seconds, args.scale)
            for name in list(waiting):
                part = waiting.pop(name)
                limit = part.windows * max(args.seconds, 15) + _SPARE_SECONDS
                figures = _attempt(lambda: part.measure(loads), limit)  # noqa: B023
                self.results.add(name, figures | (memory if setup.flags or setup.gib else {}))
                if waiting and not server.answers():  # this also lets cancelled requests drain
                    return


class Hung(Exception):
    pass


def _attempt(measure: Callable[[], Figures], limit: float) -> Figures:
    began = time.monotonic()
    try:
        with _deadline(limit):
            figures = measure()
    except Exception as error:
        figures = {"error": f"{type(error).__name__}: {error}"}
    return figures | {"took": round(time.monotonic() - began)}


@contextlib.contextmanager
def _deadline(seconds: float) -> Iterator[None]:
    def expire(*_: object) -> None:
        raise Hung(f"no result after {seconds:.0f} s")

    signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="a folder with xtts/vocab.json, xtts/config.json and ljspeech/"
    )
    parser.add_argument("--out", type=Path, default=Path("results"), help="for the figures and the logs")
    parser.add_argument(
        "--only",
        nargs="+",
        default=["main"],
        metavar="NAME",
        help="parts, groups of them, coqui or all; a wrong name lists them (main)",
    )
    parser.add_argument("--seconds", type=float, default=15, help="the length of a window (%(default)s)")
    parser.add_argument(
        "--live", type=int, nargs="+", default=[1400, 2000], metavar="N", help="live streams (%(default)s)"
    )
    parser.add_argument("--mp3", type=int, default=1000, metavar="N", help="live MP3 streams (%(default)s)")
    parser.add_argument("--scale", type=float, default=1, help="of callers and books, for a rehearsal")
    parser.add_argument("--model", type=Path, help="where to keep the random checkpoint between runs")
    parser.add_argument("--size", choices=["full", "small"], default="full")
    parser.add_argument("--oracle", default=".venv-oracle/bin/python", help="a Python that has coqui-tts")
    args = parser.parse_args()

    groups, only = parts(args), set(args.only)
    groups["live"] = {name: part for name, part in groups["main"].items() if name.startswith("live-")}
    if unknown := only - {"all", "coqui", *groups, *(name for group in groups.values() for name in group)}:
        listing = "".join(f"\n  {group}: {' '.join(members)}" for group, members in groups.items())
        parser.error(f"no part is named {', '.join(sorted(unknown))}; there are all, coqui and{listing}")
    chosen = {
        name: part
        for group, members in groups.items()
        for name, part in members.items()
        if only & {"all", group, name}
    }
    args.out.mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop the server, as for Ctrl-C
    with tempfile.TemporaryDirectory() as scratch:
        (benchmark := Benchmark(args, Path(scratch))).run(chosen)
        if only & {"all", "coqui"}:
            benchmark.coqui()
    if only & {"all", "curve"}:
        plot.draw(benchmark.results.figures, args.out / "throughput.png")
    return int(benchmark.results.failed)


if __name__ == "__main__":
    sys.exit(main())
