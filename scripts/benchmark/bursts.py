"""Bursts of mixed requests on fresh servers, over gRPC and the gateway. A tenth are cancelled, a tenth bad.

It exits with status 1 after a restart, a hang, a wrong answer, or memory that keeps growing.
"""

import argparse
import asyncio
import collections
import contextlib
import random
import sys
import tempfile
from collections.abc import Iterator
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


async def _run(
    server: Server, card: monitor.Card, args: argparse.Namespace, cases: list[Case]
) -> dict[str, Any]:
    outcomes, chance, host, gpu = collections.Counter[str](), random.Random(0), [], []
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=2)
    async with AsyncClient(server.url) as client, aiohttp.ClientSession(connector=connector) as web:
        caller = Caller(server, client, web)
        if not cases:  # later servers get their first burst with nothing before it
            cases += [Case(each, await caller.ask("xtts", each)) for each in _requests(args.length)]
        for _ in range(args.bursts):
            burst = (caller.outcome(number, chance.choice(cases), chance) for number in range(args.requests))
            outcomes.update(await asyncio.gather(*burst))
            host.append(_megabytes(server.pid))
            gpu.append(card.used_bytes() // 10**6)
    errors = {name: count for name, count in outcomes.items() if name.startswith("FAILED")}
    for name, used in (("host", host), ("GPU", gpu)):
        if used[-1] > _GROWTH * used[len(used) // 2]:
            errors[f"{name} memory grew"] = 1
    return {"outcomes": dict(outcomes), "errors": errors, "host_megabytes": host, "gpu_megabytes": gpu}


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
    parser.add_argument("--bursts", type=int, default=7, help="on each server (%(default)s)")
    parser.add_argument("--requests", type=int, default=720, help="at once, in each burst (%(default)s)")
    parser.add_argument("--length", type=float, default=1.45, help="tokens for each character")
    parser.add_argument("--model", type=Path, help="where to keep the random checkpoint between runs")
    parser.add_argument("--size", choices=["full", "small"], default="full")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    results, card, cases = Results(args.out / "bursts.json"), monitor.Card(), list[Case]()
    with tempfile.TemporaryDirectory() as scratch:
        if not (model := args.model or Path(scratch, "model")).exists():
            from random_weights import xtts  # it loads torch

            xtts.write(model, getattr(xtts, args.size.upper()), args.data / "xtts/vocab.json", len(VOICES))
        for number in range(1, args.starts + 1):
            with serving(model, args.out / f"bursts-{number}.log", [], {}) as server:
                figures = asyncio.run(_run(server, card, args, cases))
                if recoveries := server.recoveries():
                    figures["errors"]["restarts and reloads"] = recoveries
            results.add(f"start {number}", figures)
    return int(results.failed)


if __name__ == "__main__":
    sys.exit(main())
