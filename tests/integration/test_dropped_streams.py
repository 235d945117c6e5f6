"""Streams that end at random points, politely or not, leave nothing behind."""

import asyncio
import contextlib
import random

import pytest

from support import ask, eventually, idle, metric, sentence, shared_bytes, snr
from tritone_client import AsyncClient, Unavailable

WAYS = ("close", "cancel", "drop")
SHORT = {"min_tokens": 12, "max_tokens": 12, "seed": 1}


@contextlib.asynccontextmanager
async def cable(server):
    """An address that leads to the server, and a function that cuts every connection through it."""
    writers = []

    async def pipe(reader, writer):
        with contextlib.suppress(OSError):
            while data := await reader.read(1 << 16):
                writer.write(data)

    async def connect(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", server.address.grpc)
        writers.extend([writer, far_writer])
        if not listener.is_serving():
            cut()
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))

    def cut():
        listener.close()
        for writer in writers:
            writer.transport.abort()

    listener = await asyncio.start_server(connect, "127.0.0.1", 0)
    try:
        yield f"127.0.0.1:{listener.sockets[0].getsockname()[1]}", cut
    finally:
        cut()


async def abandon(server, voice, number, ways):
    """Leave a long stream after 0 to 2 chunks and a further moment."""
    chance = random.Random(number)
    way, model = chance.choice(ways), chance.choice(["xtts_stream", "xtts_live"])
    wanted, enough = chance.randrange(3), asyncio.Event()
    text = "\n\n".join(sentence(number + line) for line in range(3))

    async def listen():
        stream = client.stream(text, model=model, voice=voice, min_tokens=600, max_tokens=600)
        async with contextlib.aclosing(stream):
            heard = 0
            async for _ in stream:
                if (heard := heard + 1) >= wanted:
                    enough.set()
                    if way == "close":
                        return

    async with cable(server) as (url, cut), AsyncClient(url, timeout=120) as client:
        task = asyncio.create_task(listen())
        task.add_done_callback(lambda _: enough.set())
        if wanted:
            await enough.wait()
        await asyncio.sleep(chance.random() / 10)
        if way == "drop":
            cut()
        elif way == "cancel":
            task.cancel()
        with contextlib.suppress(asyncio.CancelledError, *[Unavailable] * (way == "drop")):
            await task


@pytest.mark.parametrize(
    ("count", "ways"), [(24, WAYS[:2]), pytest.param(1000, WAYS, marks=pytest.mark.long)], ids=["24", "1000"]
)
def test_nothing_is_left(server, client, count, ways):
    """A live stream that is dropped keeps its sequence for a minute, which only the long test waits for."""
    voice, expected = client.clone(""), client.speak("Still here.", **SHORT).samples
    eventually(lambda: idle(server))
    process, before, cancelled = server.process, shared_bytes(server), metric(server, "cancellations_total")

    async def run():
        numbers = iter(range(count))

        async def caller():
            for number in numbers:
                await abandon(server, voice, number, ways)

        await asyncio.gather(*(caller() for _ in range(8)))
        async with AsyncClient(server.address.grpc_url, timeout=120) as aio:
            return [await ask(aio, model, "Still here.", **SHORT) for model in ("xtts_stream", "xtts_live")]

    assert min(snr(audio, expected) for audio in asyncio.run(run())) > 60
    eventually(lambda: idle(server), 90)
    cancelled = metric(server, "cancellations_total") - cancelled
    print(f"{cancelled:.0f} cancellations; shared memory: {before:,} bytes, then {shared_bytes(server):,}")
    assert server.process is process
    assert count / 2 < cancelled <= count  # some leave before their request has arrived
    eventually(lambda: shared_bytes(server) - before < voice.gpt_cond_latent.nbytes, 10)
    print(f"at rest: {shared_bytes(server):,}")
