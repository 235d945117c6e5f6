"""Bursts of mixed requests on fresh servers, over gRPC and the gateway. A tenth are cancelled, a tenth bad.

It exits with status 1 after a restart, a hang, a wrong answer, or memory that keeps growing.
"""

import argparse
import asyncio
import collections
import contextlib
import itertools
import multiprocessing
import pickle
import random
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import aiohttp
import monitor
import numpy as np
import psutil
from loads import VOICES
from processes import Server, serving
from results import Results

from tritone.cli.bench.workload import sentences
from tritone.core import gpus
from tritone.core.tensors import Array
from tritone_client import AsyncClient, InvalidArgument, NotFound, TritoneError

_ROUTES = ["xtts", "xtts_stream", "xtts_live", "gateway"] * 4 + ["xtts_ensemble"]
_BAD: list[dict[str, Any]] = [{"voice": "nobody"}, {"speed": 99}, {"text": "..."}, {"language": "xx"}]
_GOOD = 48
_HANG_SECONDS = 120
_SAME_DECIBELS = 40
_GROWTH = 1.05  # the most, from the middle burst to the last


class Case(NamedTuple):
    request: dict[str, Any]
    audio: Array  # as the idle server gave it


class Caller:
    def __init__(self, server: Server, client: AsyncClient, web: aiohttp.ClientSession) -> None:
        self._url, self._client, self._web = f"{server.gateway}/v1/audio/speech", client, web

    async def ask(self, route: str, request: dict[str, Any]) -> Array:
        if route in ("xtts", "xtts_ensemble"):
            return (await self._client.speak(model=route, **request)).samples
        if route != "gateway":
            return np.concatenate(
                [each.samples async for each in self._client.stream(model=route, **request)]
            )
        body = request | {"input": request["text"], "response_format": "pcm"}
        async with self._web.post(self._url, json=body) as response:
            if response.status != 200:
                kind = InvalidArgument if response.status < 500 else TritoneError
                raise kind(await response.text())
            return np.frombuffer(await response.read(), "<i2") / 32767

    async def outcome(self, number: int, case: Case, chance: random.Random) -> str:
        bad, cancelled = number % 10 == 0, number % 10 == 5
        call = self.ask(chance.choice(_ROUTES), case.request | (chance.choice(_BAD) if bad else {}))
        try:
            async with asyncio.timeout(chance.uniform(0, 0.3) if cancelled else _HANG_SECONDS):
                audio = await call
        except TimeoutError:
            return "cancelled" if cancelled else "FAILED: hung"
        except (TritoneError, aiohttp.ClientError) as error:
            expected = bad and isinstance(error, InvalidArgument | NotFound)
            return "refused" if expected else f"FAILED: {str(error)[:100]}"
        return "FAILED: a bad request was served" if bad else _judge(audio, case)


def _judge(audio: Array, case: Case) -> str:
    """In half precision another batch can change a token. A single token's audio depends on no choice."""
    if audio.shape != case.audio.shape or not np.isfinite(audio).all():
        return "FAILED: wrong length"
    if np.square(audio - case.audio).sum() <= np.square(case.audio).sum() / 10 ** (_SAME_DECIBELS / 10):
        return "right"
    return "FAILED: wrong audio" if case.request["max_tokens"] == 1 else "other tokens"


def _requests(scale: float) -> Iterator[dict[str, Any]]:
    for number, text in enumerate(sentences()[::61][:_GOOD]):
        tokens = max(1, round(len(text) * scale)) if number % 3 else 1
        settings = {"min_tokens": tokens, "max_tokens": tokens, "temperature": 0, "language": "en"}
        yield {"text": text, "voice": VOICES[number % len(VOICES)], **settings}


@contextlib.asynccontextmanager
async def _caller(server: Server) -> AsyncIterator[Caller]:
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=2)
    async with AsyncClient(server.url) as client, aiohttp.ClientSession(connector=connector) as web:
        yield Caller(server, client, web)


async def _cases(server: Server, length: float) -> list[Case]:
    async with _caller(server) as caller:
        return [Case(each, await caller.ask("xtts", each)) for each in _requests(length)]


def _burst(server: Server, seed: int, cases: Path, requests: int) -> collections.Counter[str]:
    """Runs in a process of its own, since one process cannot keep several servers busy."""

    async def run() -> list[str]:
        known, chance = pickle.loads(cases.read_bytes()), random.Random(seed)
        async with _caller(server) as caller:
            each = (caller.outcome(number, chance.choice(known), chance) for number in range(requests))
            return await asyncio.gather(*each)

    return collections.Counter(asyncio.run(run()))


def _run(
    servers: list[Server],
    card: monitor.Card,
    bursts: int,
    burst: Callable[[], Iterable[collections.Counter[str]]],
) -> dict[str, Any]:
    """`burst` gives each server one. Memory is read between them, while all are idle."""
    outcomes, host, gpu = collections.Counter[str](), [], []
    for _ in range(bursts):
        outcomes = sum(burst(), outcomes)
        host.append([_megabytes(server.pid) for server in servers])
        gpu.append(card.used_bytes() // 10**6)
    errors = {name: count for name, count in outcomes.items() if name.startswith("FAILED")}
    each_host = list(zip(*host, strict=True))
    for name, used in (*(("host", each) for each in each_host), ("GPU", gpu)):
        if used[-1] > _GROWTH * used[len(used) // 2]:
            errors[f"{name} memory grew"] = 1
    if recoveries := sum(server.recoveries() for server in servers):
        errors["restarts and reloads"] = recoveries
    return {"outcomes": dict(outcomes), "errors": errors, "host_megabytes": each_host, "gpu_megabytes": gpu}


@contextlib.contextmanager
def _serving_together(model: Path, logs: list[Path], variables: dict[str, str]) -> Iterator[list[Server]]:
    """They start side by side, and stop so too."""
    stacks = [contextlib.ExitStack() for _ in logs]
    with ThreadPoolExecutor(len(logs)) as threads:
        starting = [
            threads.submit(stack.enter_context, serving(model, log, [], variables))
            for stack, log in zip(stacks, logs, strict=True)
        ]
        try:
            yield [each.result() for each in starting]
        finally:
            wait(starting)
            list(threads.map(contextlib.ExitStack.close, stacks))


def _megabytes(pid: int) -> int:
    total = 0
    for process in psutil.Process(pid).children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total // 10**6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with xtts/vocab.json")
    parser.add_argument("--out", type=Path, default=Path("results"), help="for the figures and the logs")
    parser.add_argument("--starts", type=int, default=20)
    parser.add_argument("--together", type=int, default=1, help="servers that share the card at a time")
    parser.add_argument("--bursts", type=int, default=7, help="on each server (%(default)s)")
    parser.add_argument("--requests", type=int, default=720, help="at once, in each burst (%(default)s)")
    parser.add_argument("--length", type=float, default=1.45, help="tokens for each character")
    parser.add_argument("--model", type=Path, help="where to keep the random checkpoint between runs")
    parser.add_argument("--size", choices=["full", "small"], default="full")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    results, card, seeds = Results(args.out / "bursts.json"), monitor.Card(), itertools.count()
    variables = (
        {"TRITONE_GPU_GIB": str((gpus.visible()[0].memory >> 30) // args.together)} if gpus.visible() else {}
    )
    processes = ProcessPoolExecutor(args.together, multiprocessing.get_context("spawn"))
    with tempfile.TemporaryDirectory() as scratch, processes:
        one_burst = partial(_burst, cases=(cases := Path(scratch, "cases")), requests=args.requests)
        if not (model := args.model or Path(scratch, "model")).exists():
            from random_weights import xtts  # it loads torch

            xtts.write(model, getattr(xtts, args.size.upper()), args.data / "xtts/vocab.json", len(VOICES))
        for first in range(1, args.starts + 1, args.together):
            numbers = range(first, min(first + args.together, args.starts + 1))
            began, logs = time.monotonic(), [args.out / f"bursts-{number}.log" for number in numbers]
            with _serving_together(model, logs, variables) as servers:
                figures: dict[str, Any] = {"start_seconds": time.monotonic() - began}
                if not cases.exists():  # the other servers get their first burst with nothing before it
                    cases.write_bytes(pickle.dumps(asyncio.run(_cases(servers[0], args.length))))
                figures |= _run(servers, card, args.bursts, partial(processes.map, one_burst, servers, seeds))
            results.add(
                f"starts {first} to {numbers[-1]}", figures | {"took": round(time.monotonic() - began)}
            )
    return int(results.failed)


if __name__ == "__main__":
    sys.exit(main())
