"""Sends a workload from several processes, and records when each piece of audio arrives."""

import asyncio
import multiprocessing
import random
import time
from collections.abc import AsyncIterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tritone.cli.bench.workload import Workload
from tritone_client.aio import AsyncClient
from tritone_client.errors import TritoneError
from tritone_client.types import Audio

_AUDIBLE = 0.01  # -40 dB of full scale
_TIMEOUT_SECONDS = 60
_PAUSE_AFTER_ERROR = 0.1


@dataclass(frozen=True)
class Load:
    """Either `concurrency` callers who each wait for an answer, or Poisson arrivals at `rate` a second."""

    concurrency: int = 1
    rate: float | None = None
    live: bool = False  # a caller also waits for its audio to finish playing
    warmup: float = 3
    seconds: float = 20
    processes: int = 1


@dataclass
class Call:
    """Times are in seconds from the end of the warm-up."""

    sent: float
    chunks: list[tuple[float, float]] = field(default_factory=list)  # arrival, and seconds of audio
    silence: float | None = None  # seconds of audio before the first audible sample
    error: str | None = None

    def playback(self, buffer: float) -> tuple[float, float, bool]:
        """When a player that waits for `buffer` seconds of audio starts and ends, and whether it stalls."""
        totals = np.cumsum([seconds for _, seconds in self.chunks])
        first = min(int(np.searchsorted(totals, buffer)), len(totals) - 1)
        start = self.chunks[first][0]
        underrun_at, stalled = start + totals[first], False
        for arrival, seconds in self.chunks[first + 1 :]:
            stalled |= bool(arrival > underrun_at)
            underrun_at = max(underrun_at, arrival) + seconds
        return start, underrun_at, stalled


def run(url: str, workload: Workload, load: Load) -> tuple[list[Call], float]:
    """Every call, and the fraction of a core that the busiest process used."""
    context = multiprocessing.get_context("spawn")  # gRPC does not survive a fork
    with ProcessPoolExecutor(
        load.processes, context, _set_barrier, (context.Barrier(load.processes),)
    ) as pool:
        futures = [pool.submit(_process, url, workload, load, number) for number in range(load.processes)]
        results = [future.result() for future in futures]
    return [call for calls, _ in results for call in calls], max(cpu for _, cpu in results)


def _set_barrier(barrier: Any) -> None:
    global _all_started
    _all_started = barrier


_all_started: Any = None


def _process(url: str, workload: Workload, load: Load, number: int) -> tuple[list[Call], float]:
    _all_started.wait()
    cpu = time.process_time()
    calls = asyncio.run(_Driver(workload, load).drive(url, number))
    return calls, (time.process_time() - cpu) / (load.warmup + load.seconds)


class _Driver:
    def __init__(self, workload: Workload, load: Load) -> None:
        self._workload, self._load = workload, load
        self._zero = time.monotonic() + load.warmup
        self._rng = random.Random()
        self._calls: list[Call] = []

    async def drive(self, url: str, number: int) -> list[Call]:
        load = self._load
        async with AsyncClient(url, timeout=_TIMEOUT_SECONDS) as self._client, asyncio.TaskGroup() as group:
            if load.rate:
                due = -load.warmup
                while (due := due + self._rng.expovariate(load.rate / load.processes)) < load.seconds:
                    await asyncio.sleep(due - self._now())
                    group.create_task(self._call(due))  # timed from when it was due, however late we are
            else:
                for caller in range(number, load.concurrency, load.processes):
                    group.create_task(self._caller(caller / load.concurrency))
        return self._calls

    async def _caller(self, stagger: float) -> None:
        await asyncio.sleep(stagger * self._load.warmup * (1 if self._load.live else 0.5))
        while self._now() < self._load.seconds:
            call = await self._call()
            if call.error:
                await asyncio.sleep(_PAUSE_AFTER_ERROR)
            elif self._load.live:
                await asyncio.sleep(min(call.playback(0)[1], self._load.seconds) - self._now())

    async def _call(self, due: float | None = None) -> Call:
        request = self._workload.request(self._rng)
        call = Call(self._now() if due is None else due)
        self._calls.append(call)
        try:
            async for audio in self._audio(request):
                arrival = self._now()
                if call.silence is None and (loud := np.abs(audio.samples) > _AUDIBLE).any():
                    call.silence = (
                        sum(seconds for _, seconds in call.chunks) + loud.argmax() / audio.sample_rate
                    )
                call.chunks.append((arrival, audio.seconds))
        except TritoneError as error:
            call.error = f"{type(error).__name__}: {error}"
        return call

    async def _audio(self, request: dict[str, Any]) -> AsyncIterator[Audio]:
        if request["model"].endswith("_stream"):
            async for audio in self._client.stream(**request):
                yield audio
        else:
            yield await self._client.speak(**request)

    def _now(self) -> float:
        return time.monotonic() - self._zero
