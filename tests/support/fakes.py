"""Stand-ins for our own interfaces, with which the scheduling layer runs in one event loop."""

import asyncio
import contextlib
import itertools
from concurrent.futures import Executor, Future

import numpy as np

from tritone.engine.engine import Load
from tritone.engine.types import Job, JobWithRetries, Progress, Sampling, State
from tritone.serving.engine_rpc import messages
from tritone.serving.engine_rpc.client import EngineClient
from tritone.serving.engine_rpc.server import EngineServer


class FakeEngine:
    """A job counts down from its prompt to 0, a token a step. A try after the first takes one token."""

    def __init__(self):
        self.jobs, self.added, self.aborted, self.most_at_once = {}, [], [], 0
        self.paused, self.error, self.deadlines = False, None, []

    @property
    def busy(self):
        return bool(self.jobs)

    def load(self):
        return Load(len(self.jobs), 0, 0.0, 0)

    def add(self, name, job, deadline):
        self.deadlines.append(deadline)
        self.added.append(job)
        self.jobs[name] = job, [job.prompt[0] if len(job.seed) == 2 else 1]
        self.most_at_once = max(self.most_at_once, len(self.jobs))

    def abort(self, names):
        self.aborted += [self.jobs.pop(name)[0] for name in names if name in self.jobs]

    def step(self):
        if self.error:
            raise self.error
        progress = {}
        for name, (job, tokens) in [] if self.paused else list(self.jobs.items()):
            tokens.append(tokens[-1] - 1)
            capped = len(tokens) > job.max_tokens
            state = State.STOPPED if tokens[-1] == 0 else State.CAPPED if capped else State.RUNNING
            progress[name] = Progress(np.int32(tokens[-1:]), None, state)
            if state.final:
                del self.jobs[name]
        return progress


class Inline(Executor):
    def submit(self, work, *arguments):
        future = Future()
        try:
            future.set_result(work(*arguments))
        except Exception as error:
            future.set_exception(error)
        return future


def read_jobs(inputs):
    """A job for each of `lengths`. With `cap`, one that reaches it is tried again."""
    sampling = Sampling(0, 0, 1, 1, 0, int(inputs.get("cap", [10**9])[0]))
    first = int(inputs.get("first_segment", [0])[0])
    return [
        JobWithRetries(Job([length], None, sampling, (first + n, 0)), "cap" in inputs, retries=1)
        for n, length in enumerate(inputs["lengths"].tolist())
    ]


@contextlib.asynccontextmanager
async def engines(count=1):
    """Yields a client, the engines and their servers. As with Triton, calls go to the instances in turn."""
    fakes = [FakeEngine() for _ in range(count)]
    servers = [EngineServer(fake, Inline(), read_jobs) for fake in fakes]
    turns = itertools.cycle(servers)

    async def call(inputs, outputs, parameters=None):
        await asyncio.sleep(0)
        return messages.encode_response(await next(turns).handle(messages.decode(inputs, parameters)))

    tasks = [asyncio.create_task(server.run()) for server in servers]
    try:
        async with asyncio.timeout(20):
            yield EngineClient(call, call), fakes, servers
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def until(condition):
    while not condition():
        await asyncio.sleep(0)


async def settle():
    """Let every task that can run do so."""
    for _ in range(200):
        await asyncio.sleep(0)
