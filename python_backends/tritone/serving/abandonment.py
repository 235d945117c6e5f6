"""Tells a stage that the caller of a long call has left. Triton 2.51 does not pass that on to a BLS child.

A call carries a name in a request parameter, and a second call asks the stage to cancel that name.
"""

import asyncio
import contextlib
import json
import random
import secrets
from collections.abc import Awaitable, Callable, Iterable, Mapping

from tritone.core.errors import TritoneError
from tritone.core.tensors import Tensors
from tritone.serving.stage import Call

_NAME, _ABANDON = "call_name", "abandon_call"
_REPEAT_SECONDS = 0.2  # at most; messages that kept in step could each reach the wrong instance for ever


class AbandonableCall:
    """The caller's side: a `Call` whose cancellation reaches the stage."""

    def __init__(self, call: Call, calls: int, control: Call, placeholder: Tensors) -> None:
        """`call` takes `calls` at once. `control` calls the same stage, with the inputs `placeholder`."""
        self._call, self._control, self._placeholder = call, control, placeholder
        self._slots = asyncio.Semaphore(calls)  # a call that is cancelled while it waits here is never made
        self._tasks: set[asyncio.Task[None]] = set()

    async def __call__(
        self, inputs: Tensors, outputs: Iterable[str], parameters: Mapping[str, str] | None = None
    ) -> Tensors:
        await self._slots.acquire()
        name = secrets.token_hex(16)
        answer = asyncio.ensure_future(self._call(inputs, outputs, {_NAME: name, **(parameters or {})}))
        answer.add_done_callback(self._on_done)
        try:
            return await asyncio.shield(answer)
        except asyncio.CancelledError:
            self._tasks.add(task := asyncio.create_task(self._abandon(name, answer)))
            task.add_done_callback(self._tasks.discard)
            raise
        finally:
            del answer  # or an error and its traceback form a cycle that holds the request's shared memory

    def _on_done(self, answer: asyncio.Future[Tensors]) -> None:
        self._slots.release()
        if not answer.cancelled():
            answer.exception()  # no one may be left to read it

    async def _abandon(self, name: str, answer: asyncio.Future[Tensors]) -> None:
        """The message can overtake the call, or reach another instance, so it is repeated."""
        while not answer.done():
            with contextlib.suppress(TritoneError):
                await self._control(self._placeholder, [], {_ABANDON: name})
            await asyncio.wait([answer], timeout=random.uniform(0, _REPEAT_SECONDS))


class OpenCalls:
    """The stage's side."""

    def __init__(self) -> None:
        self._tasks: dict[object, asyncio.Task[object] | None] = {}

    async def answer(self, parameters: str, work: Callable[[], Awaitable[Tensors]]) -> Tensors:
        """The result of `work`, unless the request's `parameters`, in JSON, abandon another call."""
        given = json.loads(parameters or "{}")
        if _ABANDON in given:
            if task := self._tasks.get(given[_ABANDON]):
                task.cancel()
            return {}
        if (name := given.get(_NAME)) is None:
            return await work()
        self._tasks[name] = asyncio.current_task()
        try:
            return await work()
        finally:
            self._tasks.pop(name, None)
