"""A caller who leaves takes its work out of the engine."""

import asyncio
import http.client
import json
import subprocess
import sys

import pytest

from support import eventually, metric
from tritone.families.xtts.steps import Steps
from tritone_client import AsyncClient, Client, Unavailable

SEGMENTS, TOKENS = 400, 600
BOOK = ("word " * 49 + "end. ") * SEGMENTS
LENGTH = {"min_tokens": TOKENS, "max_tokens": TOKENS}
# What the engine generates if the request stops but its jobs are not aborted.
IN_FLIGHT = Steps.segments_ahead * TOKENS


@pytest.fixture(autouse=True)
def work_is_freed(server):
    def idle():
        return not any(metric(server, f"engine_{name}") for name in ("running", "waiting", "kv_cache_usage"))

    eventually(idle)
    before = metric(server, "engine_tokens_total")
    yield
    eventually(lambda: metric(server, "engine_tokens_total") > before)
    eventually(idle)
    assert metric(server, "engine_tokens_total") - before < IN_FLIGHT / 2


def wait_until_running(server):
    eventually(lambda: metric(server, "engine_running") > 0)


@pytest.mark.parametrize("model", ["xtts_stream", "xtts_live"])
def test_closing_a_stream(server, client, model):
    stream = client.stream(BOOK, model=model, **LENGTH)
    next(stream)
    wait_until_running(server)
    stream.close()


def test_cancelling_a_whole_utterance(server):
    async def run():
        async with AsyncClient(server.address.grpc_url) as client:
            task = asyncio.create_task(client.speak(BOOK, **LENGTH))
            await asyncio.to_thread(wait_until_running, server)
            task.cancel()

    asyncio.run(run())


def test_a_deadline(server):
    with Client(server.address.grpc_url, timeout=1) as client, pytest.raises(Unavailable, match="Deadline"):
        client.speak(BOOK, **LENGTH)


def test_a_client_that_is_killed(server):
    call = f"Client({server.address.grpc_url!r}).stream(input(), model='xtts_stream', **{LENGTH})"
    script = f"from tritone_client import Client; list({call})"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as caller:
        caller.stdin.write(BOOK.encode())
        caller.stdin.close()
        wait_until_running(server)
        caller.kill()


def test_closing_an_http_stream(server):
    connection = http.client.HTTPConnection("127.0.0.1", server.address.http)
    connection.request("POST", "/v2/models/xtts_stream/generate_stream", json.dumps({"text": BOOK, **LENGTH}))
    wait_until_running(server)
    connection.close()
