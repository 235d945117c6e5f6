"""The orchestrator's end: submits jobs and collects their tokens as they are generated."""

import asyncio
import itertools
import secrets
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tritone.engine.types import Progress, State
from tritone.errors import TritoneError, UnavailableError
from tritone.relay import progress
from tritone.relay.host import OVERFLOW
from tritone.tensors import Array, Tensors

Call = Callable[[Tensors, Iterable[str]], Awaitable[Tensors]]

_SILENT_SECONDS = 20  # an engine answers every poll within a fraction of a second, however busy


class Generation:
    """One job, as far as it has come."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.tokens = 0
        self.finished = False
        self.capped = False
        self._parts: list[Progress] = []
        self._error: Exception | None = None
        self._changed = asyncio.Event()

    async def changed(self) -> None:
        await self._changed.wait()
        self._changed.clear()
        if self._error:
            raise self._error

    def ids(self) -> Array:
        return self._whole().tokens if self._parts else np.zeros(0, np.int32)

    def latents(self) -> Array:
        latents = self._whole().latents
        assert latents is not None
        return latents

    def extend(self, part: Progress) -> None:
        if not len(part.tokens):  # it starts again
            self._parts, self.tokens = [], 0
            return
        self._parts.append(progress.join([part]))  # a copy: a view would keep the whole poll's tensor alive
        self.tokens += len(part.tokens)
        self.finished, self.capped = part.state != State.RUNNING, part.state == State.CAPPED
        self._changed.set()
        if part.state == State.FAILED:
            self.fail(TritoneError(OVERFLOW))

    def fail(self, error: Exception) -> None:
        self._error = error
        self._changed.set()

    def _whole(self) -> Progress:
        if len(self._parts) > 1:
            self._parts = [progress.join(self._parts)]
        return self._parts[0]


@dataclass
class _Lane:
    """The jobs that one engine instance has."""

    jobs: set[int] = field(default_factory=set)
    cancelled: list[int] = field(default_factory=list)


class Session:
    def __init__(self, submit: Call, poll: Call, latents: bool = True) -> None:
        """Both reach the engine model. They are apart so that neither kind of call waits for the other."""
        self._submit, self._poll = submit, poll
        self._outputs = ["engine", "jobs", *progress.OUTPUTS] + ["latents"] * latents
        self._id = np.array([secrets.randbits(63)], np.int64)
        self._numbers = itertools.count()
        self._open: dict[int, Generation] = {}
        self._lanes: dict[int, _Lane] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self, inputs: Tensors, count: int) -> list[Generation]:
        """Submit the `count` jobs that `inputs` describe. Each must be given to `release` in the end."""
        generations = [Generation(next(self._numbers)) for _ in range(count)]
        self._open |= {generation.number: generation for generation in generations}
        self._spawn(self._place(inputs, [generation.number for generation in generations]))
        return generations

    def release(self, generation: Generation) -> None:
        """Cancel a job, unless it has ended."""
        self._open.pop(generation.number, None)
        for lane in self._lanes.values():
            if generation.number in lane.jobs:
                lane.jobs.remove(generation.number)
                lane.cancelled.append(generation.number)

    async def _place(self, inputs: Tensors, numbers: list[int]) -> None:
        try:
            async with asyncio.timeout(_SILENT_SECONDS):
                ids = {"session": self._id, "jobs": np.array(numbers, np.int64)}
                engine = int((await self._submit(inputs | ids, ["engine"]))["engine"][0])
        except Exception as error:
            self._fail(numbers, error)
            return
        if engine not in self._lanes:
            self._lanes[engine] = _Lane()
            self._spawn(self._follow(engine))
        lane = self._lanes[engine]
        lane.jobs |= self._open.keys() & numbers
        lane.cancelled += set(numbers) - lane.jobs  # released while this call was on its way

    async def _follow(self, engine: int) -> None:
        lane = self._lanes[engine]
        try:
            while lane.jobs or lane.cancelled:
                inputs = {"session": self._id, "engine": np.array([engine], np.int64)}
                if lane.cancelled:
                    inputs["cancel"], lane.cancelled = np.array(lane.cancelled, np.int64), []
                async with asyncio.timeout(_SILENT_SECONDS):
                    outputs = await self._reach(engine, inputs)
                if "jobs" in outputs:
                    self._take(outputs, lane)
        except Exception as error:
            self._fail(lane.jobs, error)
        finally:
            del self._lanes[engine]

    async def _reach(self, engine: int, inputs: Tensors) -> Tensors:
        started = time.monotonic()
        while (outputs := await self._poll(inputs, self._outputs))["engine"] != engine:
            await asyncio.sleep((time.monotonic() - started) / 20)  # backs off if that engine is gone
        return outputs

    def _take(self, outputs: Tensors, lane: _Lane) -> None:
        for number, part in zip(outputs["jobs"].tolist(), progress.unpack(outputs), strict=True):
            if generation := self._open.get(number):
                generation.extend(part)
            if part.state != State.RUNNING:
                self._open.pop(number, None)
                lane.jobs.discard(number)

    def _fail(self, numbers: Iterable[int], error: Exception) -> None:
        if isinstance(error, TimeoutError):
            error = UnavailableError(f"the engine did not answer for {_SILENT_SECONDS} s")
        for number in numbers:
            if generation := self._open.pop(number, None):
                generation.fail(error)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)  # the loop itself holds a task only weakly
        task.add_done_callback(self._tasks.discard)
