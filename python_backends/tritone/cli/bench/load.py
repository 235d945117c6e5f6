"""Sends a workload from several processes, and records when each piece of audio arrives."""

import asyncio
import contextlib
import gc
import multiprocessing
import pkgutil
import random
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from tritone.cli.bench.call import Call
from tritone.cli.bench.gateway_target import Gateway
from tritone.cli.bench.grpc_target import Grpc
from tritone.cli.bench.workload import BOOK, Workload
from tritone_client.errors import TritoneError

_TIMEOUT_SECONDS, _TIMEOUT_PER_CHARACTER = 60, 0.01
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


def run(server: str | Grpc | Gateway, workload: Workload, load: Load) -> tuple[list[Call], float]:
    """Every call, and the fraction of a core that the busiest process used. A string is a gRPC address."""
    target = Grpc(server) if isinstance(server, str) else server
    context = multiprocessing.get_context("spawn")  # gRPC does not survive a fork
    with ProcessPoolExecutor(
        load.processes, context, _set_barrier, (context.Barrier(load.processes),)
    ) as pool:
        futures = [pool.submit(_process, target, workload, load, number) for number in range(load.processes)]
        results = [future.result() for future in futures]
    return [call for calls, _ in results for call in calls], max(cpu for _, cpu in results)


def _set_barrier(barrier: Any) -> None:
    global _all_started
    _all_started = barrier


_all_started: Any = None


def _process(target: Grpc | Gateway, workload: Workload, load: Load, number: int) -> tuple[list[Call], float]:
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))  # a socket for each of the gateway's callers
    new_loop = pkgutil.resolve_name("uvloop.new_event_loop") if find_spec("uvloop") else None
    with asyncio.Runner(loop_factory=new_loop) as runner:
        return runner.run(_Driver(workload, load).drive(target, number))


class _Driver:
    def __init__(self, workload: Workload, load: Load) -> None:
        self._workload, self._load = workload, load
        self._rng = random.Random()
        self._calls: list[Call] = []

    async def drive(self, target: Grpc | Gateway, number: int) -> tuple[list[Call], float]:
        load = self._load
        async with target.connect(self._now) as self._connection, asyncio.TaskGroup() as group:
            gc.freeze()  # a collection's pause would count as the server's latency
            _all_started.wait()
            self._zero, cpu = time.monotonic() + load.warmup, time.process_time()
            if load.rate:
                due = -load.warmup
                while (due := due + self._rng.expovariate(load.rate / load.processes)) < load.seconds:
                    await asyncio.sleep(due - self._now())
                    # Timed from when it was due, however late we are.
                    group.create_task(self._call(self._workload.any_kind(self._rng), due))
            else:
                kinds = self._workload.kinds_of(load.concurrency)
                for caller in range(number, load.concurrency, load.processes):
                    group.create_task(self._caller(kinds[caller], caller / load.concurrency))
        return self._calls, (time.process_time() - cpu) / (load.warmup + load.seconds)

    async def _caller(self, kind: str, stagger: float) -> None:
        await asyncio.sleep(stagger * self._load.warmup * (1 if self._load.live else 0.5))
        while kind == BOOK and self._now() < 0:  # one sent in the warm-up could outlast the window, untimed
            await asyncio.sleep(-self._now())
        while self._now() < self._load.seconds:
            call = await self._call(kind)
            if call.error:
                await asyncio.sleep(_PAUSE_AFTER_ERROR)
            elif call.cancelled:
                return
            elif self._load.live:
                await asyncio.sleep(min(call.playback(0).end, self._load.seconds) - self._now())

    async def _call(self, kind: str, due: float | None = None) -> Call:
        request = self._workload.request(self._rng, kind)
        call = Call(self._now() if due is None else due, kind=kind)
        self._calls.append(call)
        # A server may pace a book to its listener, so it is dropped when the window ends.
        dropped = kind == BOOK and self._workload.model.endswith("_stream")
        patience = _TIMEOUT_SECONDS + _TIMEOUT_PER_CHARACTER * len(request["text"])
        try:
            async with asyncio.timeout(self._load.seconds - self._now() if dropped else patience):
                await self._connection.send(request, call)
            if not call.chunks:
                raise TritoneError("the response had no audio")
        except TimeoutError:
            if dropped:
                call.cancel(self._now())
            else:
                call.error = "Unavailable: Deadline Exceeded"
        except TritoneError as error:
            call.error = f"{type(error).__name__}: {error}"
        return call

    def _now(self) -> float:
        return time.monotonic() - self._zero
