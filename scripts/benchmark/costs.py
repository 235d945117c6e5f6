"""What one costly request does to the server's memory and to other callers, and one document to the command.

It exits with status 1 unless each is refused or served with under 400 MB more memory, while no neighbour is
over a second later than usual. Whatever reaches the cap on memory or time is killed.
"""

import argparse
import asyncio
import contextlib
import itertools
import math
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import Any

import aiohttp
import psutil
from costly import DOCUMENTS, ORDINARY_DOCUMENT, REQUESTS, Costly
from processes import TRITONE, Server, serving, started, warm_gateway
from results import Results

from tritone.cli.bench.workload import synthetic_recording
from tritone_client import AsyncClient, InvalidArgument, TritoneError

_MOST_MEGABYTES, _MOST_DELAY_SECONDS = 400, 1.0
_CAP_MEGABYTES, _CAP_SECONDS = 1500, 180
_WATCH_SECONDS = 4  # before a request, and after its caller has gone
_SAMPLE_SECONDS, _PAUSE_SECONDS = 0.05, 0.3
_SHORT: dict[str, Any] = {"min_tokens": 8, "max_tokens": 8}
_seeds = itertools.count()

Figures = dict[str, Any]


class Capped(Exception):
    pass


class Meter:
    """The memory of a process with all that it started. Shared memory counts once, in tritonserver."""

    def __init__(self, pid: int, base: int | None = None) -> None:
        self._root, self._listed = psutil.Process(pid), -math.inf
        self._began, self._base = time.monotonic(), self._megabytes() if base is None else base
        self.extra = self.peak = 0

    def sample(self) -> None:
        self.extra = self._megabytes() - self._base
        self.peak = max(self.peak, self.extra)
        if self.peak > _CAP_MEGABYTES or self.seconds > _CAP_SECONDS:
            raise Capped(f"killed at {self.peak} MB more, after {self.seconds:.0f} s")

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self._processes)

    def _megabytes(self) -> int:
        if time.monotonic() > self._listed + 1:  # the gateway starts workers as connections come
            self._processes = [self._root, *self._root.children(recursive=True)]
            self._listed = time.monotonic()
        used = ((process.memory_info(), process.name() == "tritonserver") for process in self._processes)
        return sum(each.rss - each.shared * (not is_triton) for each, is_triton in used) // 10**6


class Callers:
    """The neighbours have a connection of their own."""

    def __init__(self, server: Server, client: AsyncClient, web: aiohttp.ClientSession, mimo: bool) -> None:
        self._server, self._web = server, web
        self._neighbours: dict[str, Callable[[], Awaitable[object]]] = {
            "English": lambda: client.speak("Good morning.", **_SHORT),
            "German": lambda: client.speak("Guten Morgen.", language="de", **_SHORT),
            "ensemble": lambda: client.speak("Good morning.", model="xtts_ensemble", **_SHORT),
            "new voice": lambda: client.clone(synthetic_recording(next(_seeds), 1)),
            "voice list": client.voices,
            "/health": self._health,
        }
        if mimo:
            self._neighbours["MiMo-Audio"] = lambda: client.transcribe(
                synthetic_recording(next(_seeds), 1), max_tokens=1
            )

    async def warm_up(self) -> None:
        for call in [*self._neighbours.values()] * 4:  # each instance loads its libraries
            await call()

    @contextlib.asynccontextmanager
    async def neighbours(self) -> AsyncIterator[dict[str, list[float]]]:
        """The seconds of each one's calls. Leaving waits for those that are open."""
        times, going = {name: list[float]() for name in self._neighbours}, True

        async def repeat(name: str) -> None:
            while going:
                began = time.monotonic()
                await self._neighbours[name]()
                times[name].append(time.monotonic() - began)
                await asyncio.sleep(_PAUSE_SECONDS)

        async with asyncio.TaskGroup() as group:
            for name in times:
                group.create_task(repeat(name))
            yield times
            going = False

    async def outcome(self, costly: Costly, given: Any) -> str:
        try:
            async with AsyncClient(self._server.url) as client, asyncio.timeout(costly.leaves_after):
                await self._ask(client, costly.route, given)
        except TimeoutError:
            return "abandoned"
        except InvalidArgument as error:
            return f"refused ({str(error).rpartition('argument: ')[2].partition(';')[0]})"
        return "served"

    async def _ask(self, client: AsyncClient, route: str, given: Any) -> None:
        if route == "gateway":
            url, headers = f"{self._server.gateway}/v1/audio/speech", {"Content-Type": "application/json"}
            async with self._web.post(url, data=aiohttp.BytesPayload(given), headers=headers) as response:
                if response.status in (400, 413):
                    raise InvalidArgument((await response.json())["error"]["message"])
                response.raise_for_status()
                await response.read()
        elif route == "unread":
            async with contextlib.aclosing(client.stream(**given)) as chunks:
                await anext(chunks)
                await asyncio.Future()
        elif route.endswith("_stream"):
            async for _ in client.stream(model=route, **given):
                pass
        else:
            await client.speak(model=route, **given)

    async def _health(self) -> None:
        async with self._web.get(f"{self._server.gateway}/health", raise_for_status=True) as response:
            await response.read()


async def _watch(meter: Meter) -> None:
    while True:
        meter.sample()
        await asyncio.sleep(_SAMPLE_SECONDS)


async def _request(server: Server, callers: Callers, costly: Costly) -> Figures:
    given = costly.make()
    async with callers.neighbours() as usual:
        await asyncio.sleep(_WATCH_SECONDS)
    meter = Meter(server.pid)
    async with asyncio.TaskGroup() as group:
        watching = group.create_task(_watch(meter))
        async with callers.neighbours() as times:
            outcomes = await asyncio.gather(*(callers.outcome(costly, given) for _ in range(costly.callers)))
            seconds = meter.seconds
            await asyncio.sleep(_WATCH_SECONDS)
        before = meter.cpu_seconds()
        await asyncio.sleep(1)
        cores = meter.cpu_seconds() - before
        watching.cancel()
    delay, slowest = max((max(times[name]) - statistics.median(usual[name]), name) for name in times)
    figures = {"outcome": " or ".join(sorted(set(outcomes))), "seconds": seconds, "extra_mb": meter.peak}
    return figures | {"held_mb": meter.extra, "delay_seconds": delay, "of": slowest, "cores_after": cores}


async def _requests(server: Server, waiting: list[str], results: Results, mimo: bool) -> None:
    """Takes names from `waiting` until none is left, or until the server must be replaced."""
    async with AsyncClient(server.url, timeout=_CAP_SECONDS) as client, aiohttp.ClientSession() as web:
        await (callers := Callers(server, client, web, mimo)).warm_up()
        while waiting:
            name = waiting.pop(0)
            try:
                results.add(name, _judged(await _request(server, callers, REQUESTS[name])))
            except ExceptionGroup as group:
                if group.split((Capped, TritoneError, aiohttp.ClientError, psutil.NoSuchProcess))[1]:
                    raise
                results.add(name, {"error": repr(group.exceptions[0])})
                return


def _document(path: Path, content: bytes, base: int) -> Figures:
    """`base` is the memory that the command takes for any document."""
    path.write_bytes(content)
    with (
        tempfile.TemporaryFile() as messages,
        started([*TRITONE, "normalize", f"--file={path}"], stdout=subprocess.DEVNULL, stderr=messages) as run,
    ):
        meter = Meter(run.pid, base)
        while run.poll() is None:
            meter.sample()
            time.sleep(_SAMPLE_SECONDS)
        messages.seek(0)
        message = messages.read().decode(errors="replace").strip().replace(f"{path.parent}/", "")
    if run.returncode < 0 or "Traceback" in message:
        return {"error": message or f"signal {-run.returncode}"}
    outcome = f"refused ({message})" if run.returncode else "read"
    return {"outcome": outcome, "bytes": len(content), "seconds": meter.seconds, "extra_mb": meter.peak}


def _judged(figures: Figures) -> Figures:
    if figures.get("extra_mb", 0) >= _MOST_MEGABYTES:
        return figures | {"error": "too much memory"}
    if figures.get("delay_seconds", 0) > _MOST_DELAY_SECONDS:
        return figures | {"error": "a neighbour waited"}
    return figures


def _checkpoints(folder: Path, mimo: bool) -> list[str]:
    """Writes small ones with random weights, and gives the server's flags for those but XTTS's."""
    from random_weights import mimo as mimo_weights  # they load torch
    from random_weights import xtts, xtts_layout

    (vocab := folder / "vocab.json").write_text(xtts_layout.letters("de"), encoding="utf-8")
    xtts.write(folder / "xtts", xtts.SMALL, vocab, stop_bias=1.0)
    if not mimo:
        return []
    mimo_weights.write(folder / "mimo", mimo_weights.SMALL)
    return [
        "--families=xtts,mimo",
        f"--mimo-model={folder}/mimo/llm",
        f"--mimo-tokenizer={folder}/mimo/tokenizer",
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*REQUESTS, *DOCUMENTS]
    parser.add_argument(
        "--only", nargs="+", choices=names, default=names, metavar="NAME", help=", ".join(names)
    )
    parser.add_argument("--out", type=Path, default=Path("results"), help="for the figures and the log")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    results, waiting = Results(args.out / "costs.json"), [name for name in args.only if name in REQUESTS]
    with tempfile.TemporaryDirectory() as scratch:
        folder, mimo = Path(scratch), any(name.startswith("mimo") for name in waiting)
        flags = _checkpoints(folder, mimo) if waiting else []
        while waiting:
            log, variables = args.out / f"costs-{waiting[0]}.log", {"TRITONE_VOICES": f"{folder}/voices"}
            with serving(folder / "xtts", log, flags, variables) as server:
                warm_gateway(server)
                asyncio.run(_requests(server, waiting, results, mimo))
        if documents := [name for name in args.only if name in DOCUMENTS]:
            results.add(
                "ordinary.epub", ordinary := _document(folder / "ordinary.epub", ORDINARY_DOCUMENT, 0)
            )
        for name in documents:
            try:
                results.add(name, _judged(_document(folder / name, DOCUMENTS[name](), ordinary["extra_mb"])))
            except Capped as error:
                results.add(name, {"error": str(error)})
    return int(results.failed)


if __name__ == "__main__":
    sys.exit(main())
