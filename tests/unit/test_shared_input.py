"""A voice crosses to an engine once, and is named by its digest after that."""

import asyncio
import contextlib
import types

import numpy as np
import pytest

from support.fakes import FakeEngine, Inline, read_jobs
from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError, NotFoundError
from tritone.engine.types import Deadline
from tritone.serving.engine_rpc import messages
from tritone.serving.engine_rpc import server as server_module
from tritone.serving.engine_rpc.client import EngineClient
from tritone.serving.engine_rpc.messages import Shared, Submit
from tritone.serving.engine_rpc.server import SHARED_DIGEST, EngineServer

DUE = [Deadline(0, live=True)]


def request(voice):
    return {"lengths": np.int32([2]), "voice": np.float32([voice])}


def shared(voice):
    return Shared.of(request(voice), "voice")


@contextlib.asynccontextmanager
async def engine():
    """`carried` has whether each Submit held the voice, and `read` what the model then got."""
    seen = types.SimpleNamespace(carried=[], read=[])

    def read(inputs):
        if (voice := inputs["voice"].item()) < 0:
            raise InvalidArgumentError("the voice is bad")
        seen.read.append((voice, tensors.string(inputs, SHARED_DIGEST)))
        return read_jobs(inputs)

    async def call(inputs, outputs, parameters):
        if isinstance(message := messages.decode(inputs, parameters), Submit):
            seen.carried.append("voice" in inputs)
        return messages.encode_response(await seen.server.handle(message))

    async def speak(voice):
        [generation] = client.start(request(voice), DUE, shared(voice))
        while not generation.finished:
            await generation.changed()

    client, seen.speak = EngineClient(call, call), speak
    seen.server = EngineServer(FakeEngine(), Inline(), read)
    running = asyncio.create_task(seen.server.run())
    try:
        async with asyncio.timeout(20):
            yield seen
    finally:
        running.cancel()


@pytest.mark.parametrize(
    ("room", "carried"),
    [(2, [True, False, True, False]), (1, [True, False, True, False, True])],
    ids=["kept", "dropped, and so sent again"],
)
async def test_a_voice_is_sent_only_when_the_engine_lacks_it(monkeypatch, room, carried):
    monkeypatch.setattr(server_module, "_SHARED_INPUTS", room)
    async with engine() as seen:
        for voice in (1, 1, 2, 1):
            await seen.speak(voice)
    assert seen.carried == carried
    assert seen.read == [(voice, shared(voice).digest) for voice in (1, 1, 2, 1)]


async def test_a_wrong_digest_does_not_put_one_voice_in_anothers_place():
    async with engine() as seen:
        await seen.speak(1)
        for number, claimed in enumerate((1, 3)):
            await seen.server.handle(Submit(7, [number], request(2), DUE, shared(claimed)))
        await seen.speak(1)
        with pytest.raises(NotFoundError):
            await seen.server.handle(Submit(7, [2], {"lengths": np.int32([2])}, DUE, shared(3)))
    assert seen.carried == [True, False]
    assert seen.read == [(voice, shared(voice).digest) for voice in (1, 2, 2, 1)]


async def test_the_kept_voice_outlives_its_requests_memory():
    async with engine() as seen:
        await seen.server.handle(Submit(7, [0], inputs := request(1), DUE, shared(1)))
        inputs.pop("voice")[:] = 9
        await seen.server.handle(Submit(7, [1], inputs, DUE, shared(1)))
    assert [voice for voice, _ in seen.read] == [1, 1]


async def test_a_voice_that_the_model_refuses_is_not_kept():
    async with engine() as seen:
        with pytest.raises(InvalidArgumentError, match="voice is bad"):
            await seen.speak(-1)
        with pytest.raises(NotFoundError):
            await seen.server.handle(Submit(7, [0], {"lengths": np.int32([2])}, DUE, shared(-1)))
