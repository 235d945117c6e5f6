"""The entry model's side: submits jobs and collects their tokens as they are generated."""

import asyncio
import contextlib
import itertools
import secrets
import time
from collections.abc import Coroutine, Iterable
from dataclasses import dataclass, field
from typing import Any

import cachetools

from tritone.core.errors import NotFoundError, UnavailableError
from tritone.core.tensors import Tensors
from tritone.engine.types import Deadline
from tritone.serving import tracing
from tritone.serving.engine_rpc import messages
from tritone.serving.engine_rpc.generation import Generation
from tritone.serving.engine_rpc.messages import Cancel, Message, Poll, Response, Shared, Submit
from tritone.serving.pace import RecentPeak
from tritone.serving.stage import ALL_OUTPUTS, Call

_TIMEOUT_SECONDS = 20  # an engine answers every poll within a fraction of a second, however busy
_SHARED_INPUTS = 256


@dataclass
class _Assigned:
    """The jobs that one engine instance has."""

    running: set[int] = field(default_factory=set)
    to_cancel: list[int] = field(default_factory=list)


class EngineClient:
    def __init__(self, submit: Call, poll: Call) -> None:
        """Both call the engine model. They are separate so that neither kind of call waits for the other."""
        self._submit, self._poll = submit, poll
        self._session, self._numbers = secrets.randbits(63), itertools.count()
        self._open: dict[int, Generation] = {}
        self._engines: dict[int, _Assigned] = {}
        self._sent = cachetools.LRUCache[Shared, bool](_SHARED_INPUTS)
        self._tasks: set[asyncio.Task[None]] = set()
        self.interval = RecentPeak()  # between two pieces of one job's output

    def start(
        self, inputs: Tensors, deadlines: list[Deadline], shared: Shared | None = None
    ) -> list[Generation]:
        """Submit the jobs that `inputs` describe. Each must end, or be given to `release`."""
        generations = [Generation(next(self._numbers), inputs) for _ in deadlines]
        self._open |= {generation.number: generation for generation in generations}
        numbers = [each.number for each in generations]
        if (trace := tracing.current.get()) is not None:
            for generation in generations:
                generation.spans = tracing.JobSpans(trace)
        self._spawn(
            self._submit_jobs(Submit(self._session, numbers, inputs, deadlines, shared, trace is not None))
        )
        return generations

    def release(self, generation: Generation) -> None:
        """Cancel a job, unless it has ended."""
        self._open.pop(generation.number, None)
        generation.end_spans()
        for assigned in self._engines.values():
            if generation.number in assigned.running:
                assigned.running.remove(generation.number)
                assigned.to_cancel.append(generation.number)

    async def _submit_jobs(self, message: Submit) -> None:
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                engine = (await self._send_jobs(message)).engine
        except Exception as error:
            self._fail(message.jobs, error)
            return
        if engine not in self._engines:
            self._engines[engine] = _Assigned()
            self._spawn(self._poll_loop(engine))
        assigned = self._engines[engine]
        assigned.running |= self._open.keys() & message.jobs
        assigned.to_cancel += set(message.jobs) - assigned.running  # released while this call was in flight

    async def _send_jobs(self, message: Submit) -> Response:
        if (shared := message.shared) and self._sent.get(shared):
            others = {name: value for name, value in message.inputs.items() if name != shared.name}
            with contextlib.suppress(NotFoundError):  # from another instance, or one that has dropped it
                return await self._send(self._submit, message._replace(inputs=others))
        response = await self._send(self._submit, message)
        if shared:
            self._sent[shared] = True
        return response

    async def _poll_loop(self, engine: int) -> None:
        assigned = self._engines[engine]
        try:
            while assigned.running or assigned.to_cancel:
                if assigned.to_cancel:
                    jobs, assigned.to_cancel = assigned.to_cancel, []
                    await self._send_to_engine(Cancel(self._session, engine, jobs))
                if assigned.running:
                    self._dispatch(await self._send_to_engine(Poll(self._session, engine)), assigned)
        except Exception as error:
            self._fail(assigned.running, error)
        finally:
            del self._engines[engine]

    async def _send_to_engine(self, message: Poll | Cancel) -> Response:
        started = time.monotonic()
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            while (response := await self._send(self._poll, message)).engine != message.engine:
                await asyncio.sleep((time.monotonic() - started) / 20)  # backs off if that engine is gone
        return response

    async def _send(self, call: Call, message: Message) -> Response:
        inputs, parameters = messages.encode(message)
        return messages.decode_response(await call(inputs, ALL_OUTPUTS, parameters))

    def _dispatch(self, response: Response, assigned: _Assigned) -> None:
        now, longest = time.monotonic(), 0.0
        for number, part in response.progress:
            if generation := self._open.get(number):
                longest, generation.updated = max(longest, now - (generation.updated or now)), now
                generation.extend(part)
            if part.state.final:
                self._open.pop(number, None)
                assigned.running.discard(number)
        self.interval.observe(longest)

    def _fail(self, numbers: Iterable[int], error: Exception) -> None:
        if isinstance(error, TimeoutError):
            error = UnavailableError(f"the engine did not answer for {_TIMEOUT_SECONDS} s")
        for number in numbers:
            if generation := self._open.pop(number, None):
                generation.fail(error)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)  # the loop itself holds a task only weakly
        task.add_done_callback(self._tasks.discard)
