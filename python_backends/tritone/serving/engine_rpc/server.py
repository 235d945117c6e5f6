"""The engine's side: steps the engine, and keeps each client's new tokens until it polls for them."""

import asyncio
import contextlib
import itertools
import secrets
import time
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field

import cachetools

from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError, NotFoundError, TritoneError, UnavailableError
from tritone.core.tensors import Array, Tensors
from tritone.engine.engine import Engine
from tritone.engine.types import AnyJob, Deadline, JobWithRetries, Progress, State
from tritone.serving.engine_rpc.generation import Generation
from tritone.serving.engine_rpc.messages import OVERFLOW, Cancel, Message, Poll, Response, Shared, Submit
from tritone.serving.playback import SLACK_SECONDS

_POLL_SECONDS = 0.1  # an empty poll returns after this long, so that its client can send cancellations
_ABANDONED_SECONDS = 30
_SHARED_INPUTS = 512
SHARED_DIGEST = "shared_digest"  # an input that is added for `read_jobs`; Triton lets no caller send it


@dataclass
class _Session:
    keeps: bool = False  # whether it keeps all output until the end
    names: dict[int, str] = field(default_factory=dict)  # the engine's name for each unfinished job
    unsent: list[tuple[int, Progress]] = field(default_factory=list)
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    last_seen: float = field(default_factory=time.monotonic)


class _QueueTimes:
    """How long each traced job waits for vLLM."""

    def __init__(self) -> None:
        self.jobs: dict[str, list[float]] = {}  # when it came, and when it was admitted

    def add(self, name: str) -> None:
        self.jobs[name] = [time.monotonic()]

    def admit(self, name: str) -> None:
        """Called on the engine's thread."""
        if times := self.jobs.get(name):
            times.append(time.monotonic())

    def take(self, name: str) -> float:
        times = self.jobs.pop(name)
        return times[-1] - times[0]


class EngineServer:
    def __init__(
        self, engine: Engine, thread: Executor, read_jobs: Callable[[Tensors], list[JobWithRetries]]
    ) -> None:
        """`thread` is the single thread that may touch the engine."""
        self._engine, self._thread, self._read_jobs = engine, thread, read_jobs
        self._id = secrets.randbits(63)
        self._sessions: dict[int, _Session] = {}
        self._shared = cachetools.LRUCache[Shared, Array](_SHARED_INPUTS)
        self._owners: dict[str, tuple[_Session, int, JobWithRetries, Deadline]] = {}
        self._added: dict[str, tuple[AnyJob, Deadline]] = {}
        self._queue_times = _QueueTimes()
        self._aborted: set[str] = set()
        self._names = map(str, itertools.count())
        self._work = asyncio.Event()
        self._failure: Exception | None = None
        self.load = engine.load()
        self.tokens = self.run_ons = self.retries = 0

    async def generate(self, inputs: Tensors, at_once: int = tensors.MAX_SEQUENCES) -> list[Progress]:
        """Each job's whole output, for a caller that does not stream. `at_once` jobs are in the engine."""
        session, jobs = _Session(keeps=True), self._read_jobs(inputs)
        priority, now = tensors.integer(inputs, "priority", 1, 0, 2**31 - 1), time.monotonic()
        waiting = enumerate(jobs)
        try:
            while True:
                for number, job in itertools.islice(waiting, at_once - len(session.names)):
                    rank = priority + number
                    self._add(session, number, job, Deadline(now + SLACK_SECONDS * rank, live=rank == 0))
                if not session.names:
                    break
                await session.changed.wait()
                session.changed.clear()
                self._raise_if_failed()
        finally:
            self._cancel(session, list(session.names))
        generations = [Generation(number, inputs) for number in range(len(jobs))]
        for number, progress in session.unsent:
            if progress.state == State.FAILED:
                raise TritoneError(OVERFLOW)
            generations[number].extend(progress)
        return [generation.whole() for generation in generations]

    async def handle(self, message: Message) -> Response:
        match message:
            case Submit():
                self._submit(message)
            case Poll(session, self._id):
                return Response(self._id, await self._poll(self._session(session)))
            case Cancel(session, self._id, jobs):
                self._cancel(self._session(session), jobs)
        return Response(self._id)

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
            for session, *_ in self._owners.values():
                session.changed.set()
            raise

    def forget_abandoned(self) -> None:
        for key, session in list(self._sessions.items()):
            if time.monotonic() - session.last_seen > _ABANDONED_SECONDS:
                self._cancel(self._sessions.pop(key), list(session.names))

    def _submit(self, message: Submit) -> None:
        jobs = self._jobs_of(message.inputs, message.shared)
        if not len(set(message.jobs)) == len(message.jobs) == len(message.deadlines) == len(jobs):
            raise InvalidArgumentError("jobs must give each segment an id and a deadline of its own")
        self._sessions.setdefault(message.session, _Session())
        session = self._session(message.session)
        if not session.names.keys().isdisjoint(message.jobs):
            raise InvalidArgumentError("jobs repeats the id of a job that is still running")
        for number, job, deadline in zip(message.jobs, jobs, message.deadlines, strict=True):
            self._add(session, number, job, deadline)
            if message.traced:
                self._engine.on_admit = self._queue_times.admit
                self._queue_times.add(session.names[number])

    def _jobs_of(self, inputs: Tensors, shared: Shared | None) -> list[JobWithRetries]:
        if shared is None:
            return self._read_jobs(inputs)
        if shared.name in inputs:
            shared, value = Shared.of(inputs, shared.name), inputs[shared.name].copy()
        elif shared in self._shared:
            value = self._shared[shared]
        else:
            raise NotFoundError("this instance does not have the shared input")
        jobs = self._read_jobs(
            inputs | {shared.name: value, SHARED_DIGEST: tensors.of_strings([shared.digest])}
        )
        self._shared[shared] = value  # only one that the model accepted, which bounds its size
        return jobs

    def _session(self, key: int) -> _Session:
        if (session := self._sessions.get(key)) is None:
            raise UnavailableError(f"the session is unknown, or did not poll for {_ABANDONED_SECONDS} s")
        session.last_seen = time.monotonic()
        return session

    async def _poll(self, session: _Session) -> list[tuple[int, Progress]]:
        if not session.unsent:
            session.changed.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await session.changed.wait()
        self._raise_if_failed()
        unsent, session.unsent = session.unsent, []
        return unsent

    def _step(self, added: dict[str, tuple[AnyJob, Deadline]], aborted: set[str]) -> dict[str, Progress]:
        for name, (job, deadline) in added.items():
            self._engine.add(name, job, deadline)
        if aborted:
            self._engine.abort(aborted)
        progress = self._engine.step()
        self.load = self._engine.load()
        return progress

    def _deliver(self, step: dict[str, Progress]) -> None:
        for name, progress in step.items():
            self.tokens += len(progress.tokens)
            if name in self._owners:  # else it was cancelled during the step
                session, number, job, deadline = self._owners[name]
                if name in self._queue_times.jobs:
                    progress = progress._replace(queued=self._queue_times.take(name))
                if progress.state.final:
                    del self._owners[name], session.names[number]
                if progress.state == State.CAPPED and job.guarded:
                    self.run_ons += 1
                    if job.retries:
                        self.retries += 1
                        self._add(session, number, job.again(), deadline)
                        progress = progress._replace(state=State.RESTARTED)
                session.unsent.append((number, progress.copy() if session.keeps else progress))
                session.changed.set()

    def _add(self, session: _Session, number: int, job: JobWithRetries, deadline: Deadline) -> None:
        self._raise_if_failed()
        name = session.names[number] = next(self._names)
        self._owners[name], self._added[name] = (session, number, job, deadline), (job.job, deadline)
        self._work.set()

    def _cancel(self, session: _Session, numbers: list[int]) -> None:
        for number in numbers:
            if name := session.names.pop(number, None):
                del self._owners[name]
                self._queue_times.jobs.pop(name, None)
                self._aborted.add(name)
                self._work.set()

    def _raise_if_failed(self) -> None:
        if self._failure:
            raise UnavailableError(f"the engine has failed: {self._failure!r}")
