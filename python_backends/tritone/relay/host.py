"""The engine's end: steps the engine, and keeps each caller's new tokens until it asks for them."""

import asyncio
import contextlib
import itertools
import time
from concurrent.futures import Executor
from dataclasses import dataclass, field

from tritone.engine.engine import Engine
from tritone.engine.types import AnyJob, Progress, State
from tritone.errors import InvalidArgumentError, TritoneError, UnavailableError
from tritone.relay.order import Order
from tritone.relay.progress import join

_POLL_SECONDS = 0.1  # an empty poll returns after this long, so that the next can bring cancellations
_ABANDONED_SECONDS = 30
OVERFLOW = "generation overflowed: the input or the weights do not suit this precision"


@dataclass
class _Mailbox:
    names: dict[int, str] = field(default_factory=dict)  # the engine's name for each unfinished job
    mail: list[tuple[int, Progress]] = field(default_factory=list)
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    last_seen: float = field(default_factory=time.monotonic)


class Host:
    def __init__(self, engine: Engine, thread: Executor) -> None:
        """`thread` is the single thread that may touch the engine."""
        self._engine, self._thread = engine, thread
        self._sessions: dict[int, _Mailbox] = {}
        self._owners: dict[str, tuple[_Mailbox, int, Order]] = {}
        self._added: dict[str, AnyJob] = {}
        self._aborted: set[str] = set()
        self._names = map(str, itertools.count())
        self._work = asyncio.Event()
        self._failure: Exception | None = None
        self.load = engine.load()
        self.tokens = self.run_ons = self.retries = 0

    async def generate(self, jobs: list[Order]) -> list[Progress]:
        """Each job's whole output, for a caller that does not stream."""
        box = _Mailbox()
        self._add(box, dict(enumerate(jobs)))
        try:
            while box.names:
                await box.changed.wait()
                box.changed.clear()
                self._check()
        finally:
            self._cancel(box, list(box.names))
        parts: list[list[Progress]] = [[] for _ in jobs]
        for number, progress in box.mail:
            if progress.state == State.FAILED:
                raise TritoneError(OVERFLOW)
            if len(progress.tokens):
                parts[number].append(progress)
            else:
                parts[number].clear()
        return [join(own) for own in parts]

    def submit(self, session: int, jobs: dict[int, Order]) -> None:
        box = self._sessions.setdefault(session, _Mailbox())
        if not box.names.keys().isdisjoint(jobs):
            raise InvalidArgumentError("jobs repeats the id of a job that is still running")
        box.last_seen = time.monotonic()
        self._add(box, jobs)

    async def poll(self, session: int, cancelled: list[int]) -> list[tuple[int, Progress]]:
        if (box := self._sessions.get(session)) is None:
            raise UnavailableError(f"the session is unknown, or did not poll for {_ABANDONED_SECONDS} s")
        box.last_seen = time.monotonic()
        self._cancel(box, cancelled)
        if not box.mail:
            box.changed.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await box.changed.wait()
        self._check()
        mail, box.mail = box.mail, []
        return mail

    async def run(self) -> None:
        try:
            while True:
                await self._work.wait()
                added, self._added = self._added, {}
                aborted, self._aborted = self._aborted, set()
                step = asyncio.get_running_loop().run_in_executor(self._thread, self._step, added, aborted)
                self._deliver(await step)
                if not (self._engine.busy or self._added or self._aborted):
                    self._work.clear()
        except Exception as error:
            self._failure = error
            for box, *_ in self._owners.values():
                box.changed.set()
            raise

    def forget_abandoned(self) -> None:
        for session, box in list(self._sessions.items()):
            if time.monotonic() - box.last_seen > _ABANDONED_SECONDS:
                self._cancel(self._sessions.pop(session), list(box.names))

    def _step(self, added: dict[str, AnyJob], aborted: set[str]) -> dict[str, Progress]:
        for name, job in added.items():
            self._engine.add(name, job)
        if aborted:
            self._engine.abort(aborted)
        progress = self._engine.step()
        self.load = self._engine.load()
        return progress

    def _deliver(self, step: dict[str, Progress]) -> None:
        for name, progress in step.items():
            self.tokens += len(progress.tokens)
            if name in self._owners:  # else it was cancelled during the step
                box, number, order = self._owners[name]
                if progress.state != State.RUNNING:
                    del self._owners[name], box.names[number]
                if progress.state == State.CAPPED and order.guarded:
                    self.run_ons += 1
                    if order.retries:
                        self.retries += 1
                        self._add(box, {number: order.again()})
                        progress = progress.withdrawn()
                box.mail.append((number, progress))
                box.changed.set()

    def _add(self, box: _Mailbox, jobs: dict[int, Order]) -> None:
        self._check()
        for number, order in jobs.items():
            name = box.names[number] = next(self._names)
            self._owners[name], self._added[name] = (box, number, order), order.job
        self._work.set()

    def _cancel(self, box: _Mailbox, numbers: list[int]) -> None:
        for number in numbers:
            if name := box.names.pop(number, None):
                del self._owners[name]
                self._aborted.add(name)
                self._work.set()

    def _check(self) -> None:
        if self._failure:
            raise UnavailableError(f"the engine has failed: {self._failure!r}")
