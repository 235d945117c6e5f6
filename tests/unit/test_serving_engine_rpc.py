import asyncio
import types

import numpy as np
import pytest

from support.fakes import engines, until
from tritone.core.errors import InvalidArgumentError, TritoneError, UnavailableError
from tritone.engine.types import Deadline, Progress, State
from tritone.serving.engine_rpc import messages
from tritone.serving.engine_rpc import server as server_module
from tritone.serving.engine_rpc.generation import Generation
from tritone.serving.engine_rpc.messages import Cancel, Poll, Submit

FOR_EVER = 10**9
DUE = [Deadline(0, live=True)]


def jobs(*lengths, **more):
    return {"lengths": np.int32(lengths)} | {name: np.int32([value]) for name, value in more.items()}


async def tokens_of(generation):
    while not generation.finished:
        await generation.changed()
    return generation.ids().tolist()


@pytest.mark.parametrize("message", [Poll(1, 2), Cancel(1, 2, [3, 4]), Cancel(1, 2, [])])
def test_a_message_survives_its_encoding(message):
    decoded = messages.decode(*messages.encode(message))
    assert (type(decoded), decoded) == (type(message), message)


def test_tensors_alone_make_no_message():
    inputs, _ = messages.encode(Submit(1, [2], jobs(3), DUE))
    assert messages.decode(inputs, {}) is None
    with pytest.raises(InvalidArgumentError, match="engine is required"):
        messages.decode(inputs, {messages.KIND: "Poll"})
    with pytest.raises(InvalidArgumentError, match="must be Submit, Poll or Cancel"):
        messages.decode(inputs, {messages.KIND: 7})


def test_only_a_restart_takes_tokens_back():
    generation = Generation(0, {})
    for tokens, state in (([5], State.RUNNING), ([], State.RUNNING)):
        generation.extend(Progress(np.int32(tokens), None, state))
    assert generation.ids().tolist() == [5]
    generation.extend(Progress(np.int32([4]), None, State.RESTARTED))
    assert (generation.tokens, generation.finished) == (0, False)


@pytest.mark.parametrize("instances", [1, 3])
async def test_each_job_gets_its_own_tokens_from_whichever_instance_has_it(instances):
    async with engines(instances) as (client, fakes, _):
        started = [each for length in range(1, 7) for each in client.start(jobs(length, 9), DUE * 2)]
        results = await asyncio.gather(*map(tokens_of, started))
    assert results == [[*reversed(range(n))] for length in range(1, 7) for n in (length, 9)]
    assert all(fake.added for fake in fakes)


@pytest.mark.parametrize("instances", [1, 2])
@pytest.mark.parametrize("running", [False, True], ids=["while it is being submitted", "while it runs"])
async def test_a_released_job_is_aborted_and_its_neighbour_goes_on(instances, running):
    async with engines(instances) as (client, fakes, _):
        dropped, kept = client.start(jobs(FOR_EVER, 300), DUE * 2)
        if running:
            await dropped.changed()
        client.release(dropped)
        assert len(await tokens_of(kept)) == 300
        await until(lambda: not fakes[0].jobs)
    assert [job.prompt for job in fakes[0].aborted] == [[FOR_EVER]]


async def test_a_job_that_runs_on_gives_only_its_last_try():
    async with engines() as (client, _, [server]):
        [generation] = client.start(jobs(50, cap=4), DUE)
        assert await tokens_of(generation) == [0]
        [whole] = await server.generate(jobs(50, cap=4))
    assert (whole.tokens.tolist(), whole.state, server.run_ons, server.retries) == ([0], State.STOPPED, 2, 2)


async def test_a_plain_callers_jobs_enter_the_engine_a_few_at_a_time():
    async with engines() as (_, [fake], [server]):
        wholes = await server.generate(jobs(*range(1, 21)), at_once=3)
    assert [len(whole.tokens) for whole in wholes] == list(range(1, 21))
    assert fake.most_at_once == 3


async def test_a_plain_caller_who_leaves_frees_the_engine():
    async with engines() as (_, [fake], [server]):
        call = asyncio.create_task(server.generate(jobs(FOR_EVER)))
        await until(lambda: fake.jobs)
        call.cancel()
        await until(lambda: fake.aborted)


async def test_an_engine_failure_reaches_running_and_later_jobs():
    async with engines() as (client, [fake], _):
        [running] = client.start(jobs(FOR_EVER), DUE)
        await running.changed()
        fake.error = RuntimeError("out of memory")
        with pytest.raises(UnavailableError, match="out of memory"):
            await tokens_of(running)
        with pytest.raises(UnavailableError, match="out of memory"):
            await tokens_of(*client.start(jobs(1), DUE))


async def test_an_overflow_is_an_error():
    (generation := Generation(0, {})).extend(Progress(np.int32([1]), None, State.FAILED))
    with pytest.raises(TritoneError, match="overflowed"):
        await generation.changed()


async def test_jobs_need_ids_of_their_own():
    async with engines() as (_, _, [server]):
        await server.handle(Submit(1, [7], jobs(FOR_EVER), DUE))
        for ids, cause in (
            ([1, 1], "an id and a deadline of its own"),
            ([1], "an id and a deadline of its own"),
            ([7, 8], "still running"),
        ):
            with pytest.raises(InvalidArgumentError, match=cause):
                await server.handle(Submit(1, ids, jobs(2, 2), DUE * 2))


async def test_the_jobs_of_a_client_that_stopped_polling_are_dropped(monkeypatch):
    async with engines() as (_, [fake], [server]):
        engine = (await server.handle(Submit(1, [7], jobs(FOR_EVER), DUE))).engine
        server.forget_abandoned()
        assert (await server.handle(Poll(1, engine))).progress
        monkeypatch.setattr(server_module, "time", types.SimpleNamespace(monotonic=lambda: 1e18))
        server.forget_abandoned()
        await until(lambda: fake.aborted)
        with pytest.raises(UnavailableError, match="session is unknown"):
            await server.handle(Poll(1, engine))
