"""Processes that die or hang, and a server that is told to stop."""

import asyncio
import contextlib
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait

import psutil
import pytest

from support import ask, copy_of, eventually, joined, metric, metrics, paused, regions, serving, snr, stubs
from tritone.server.address import Address
from tritone_client import AsyncClient, Client, NotFound, TritoneError, Unavailable

ENTRIES = ("xtts", "xtts_stream", "xtts_live", "xtts_ensemble")
STAGES = ("xtts_text", "xtts_conditioning", "xtts_gpt", "xtts_latents", "xtts_vocoder", "xtts_voices")
TEXT, SETTINGS = "The line goes on.", {"min_tokens": 40, "max_tokens": 40, "temperature": 0}


def gone(processes):
    def alive(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return not any(map(alive, processes))


@pytest.fixture(scope="module")
def own_server(model_folder):
    with serving(model_folder, lean=True) as server:
        yield server


@pytest.mark.long
@pytest.mark.parametrize("victim", [*STAGES, *ENTRIES[:3], "tritonserver"])
def test_killing_a_process_under_load(own_server, victim):
    server, triton = own_server, psutil.Process(own_server.process.pid)
    [target] = [triton] if victim == "tritonserver" else stubs(server, victim)
    old, files = [triton, *triton.children(recursive=True)], regions(server)

    async def run():
        async with AsyncClient(server.address.grpc_url, timeout=100) as client:
            expected = await ask(client, "xtts", TEXT, **SETTINGS)
            answered = {model: asyncio.Event() for model in ENTRIES}

            async def caller(model):
                with pytest.raises(TritoneError) as error:
                    while True:
                        assert snr(await ask(client, model, TEXT, **SETTINGS), expected) > 60
                        answered[model].set()
                return error.value

            callers = asyncio.gather(*map(caller, ENTRIES * 2))
            async with asyncio.timeout(100):
                for event in answered.values():
                    await event.wait()
            target.kill()
            errors = await callers
            assert not [error for error in errors if "Deadline" in str(error)], "a request hung"
            assert {type(error) for error in errors} == {Unavailable}
            assert not await client.ready()
            async with asyncio.timeout(300):
                while not await client.ready():
                    assert server.running
                    await asyncio.sleep(0.2)
            for model in ENTRIES:
                assert snr(await ask(client, model, TEXT, **SETTINGS), expected) > 60

    asyncio.run(run())
    assert gone(old)
    assert files and not any(file.exists() for file in files)


@pytest.mark.parametrize("stage", ["xtts_gpt", "xtts_vocoder"])
def test_a_stage_that_pauses_costs_only_the_wait(server, client, stage):
    """Triton's own patience is 1 s."""
    expected, process = client.speak(TEXT, **SETTINGS).samples, server.process
    with ThreadPoolExecutor() as threads:
        with paused(stubs(server, stage)):
            call = threads.submit(client.speak, TEXT, **SETTINGS)
            assert not wait([call], timeout=3).done
        assert snr(call.result().samples, expected) > 60
    assert server.process is process


STUCK = b"""
import triton_python_backend_utils as pb

class TritonPythonModel:
    held = []

    def execute(self, requests):
        self.held += [request.get_response_sender() for request in requests]
        if pb.get_input_tensor_by_name(requests[0], "voice").as_numpy()[0] == b"wake":
            while self.held:
                response = pb.InferenceResponse(error=pb.TritonError("not found: awake"))
                self.held.pop().send(response, pb.TRITONSERVER_RESPONSE_COMPLETE_FINAL)
"""


def test_a_stage_that_hangs_fails_its_callers_until_it_is_back(server):
    async def run():
        async with AsyncClient(server.address.grpc_url, timeout=100, prefix="stuck_") as client:
            calls = (client.speak(TEXT, voice=str(number)) for number in range(12))  # more than its threads
            errors = await asyncio.gather(*calls, return_exceptions=True)
            with pytest.raises(NotFound, match="awake"):
                await client.speak(TEXT, voice="wake")
            return errors

    with (
        copy_of(server, "xtts_conditioning", "stuck_xtts_conditioning", code=STUCK),
        copy_of(server, "xtts", "stuck_xtts", parameters={"stage_timeout_seconds": 1}),
    ):
        errors = asyncio.run(run())
    expected = (Unavailable, "unavailable: stuck_xtts_conditioning has stopped answering")
    assert {(type(error), str(error)) for error in errors} == {expected}


@pytest.mark.long
def test_sigterm_finishes_streams_and_leaves_no_process(model_folder, tmp_path):
    address = Address.private()
    ports = {"http": address.http, "grpc": address.grpc, "metrics": address.metrics, "api": 0}
    command = [sys.executable, "-m", "tritone_client", "serve", "--model", model_folder]
    command += [f"--{name}-port={port}" for name, port in ports.items()]
    variables = os.environ | {"TRITONE_VOICES": str(tmp_path), "TRITONE_DRAIN_SECONDS": "200"}
    text, settings = "\n\n".join([TEXT] * 4), SETTINGS | {"min_tokens": 400, "max_tokens": 400}
    with subprocess.Popen(command, env=variables) as serve, Client(address.grpc_url, timeout=200) as client:
        try:
            eventually(lambda: serve.poll() is not None or client.ready(), 300)
            expected = client.speak(text, **settings).samples
            processes = psutil.Process(serve.pid).children(recursive=True)
            files = {
                mapping.path
                for process in processes
                for mapping in process.memory_maps()
                if mapping.path.startswith("/dev/shm/tritone")
            }

            def refuses():
                try:
                    client.speak("Late.", max_tokens=1)
                except Unavailable as error:
                    return "shutting down" in str(error)

            def writer():
                yield text[:25]
                eventually(refuses)
                yield text[25:]

            streams = [client.stream(writer(), **settings), client.stream(text, **settings)]
            firsts = [next(stream) for stream in streams]
            serve.send_signal(signal.SIGTERM)
            for first, stream in zip(firsts, streams, strict=True):
                assert snr(joined([first, *stream]), expected) > 60
            assert serve.wait(100) == 0
        finally:
            serve.kill()
    eventually(lambda: gone(processes), 10)
    assert files and not any(map(os.path.exists, files))


@pytest.mark.parametrize("most", [1, 2])
def test_max_stage_calls_bounds_what_is_sent_to_a_stage_that_has_stopped(server, client, most):
    lengths, before = (4, 44, 84), metric(server, "engine_tokens_total")
    with (
        copy_of(server, "xtts", f"xtts_{most}", parameters={"max_stage_calls": most}) as model,
        ThreadPoolExecutor(len(lengths)) as threads,
    ):
        with paused(stubs(server, "xtts_vocoder")):
            calls = [
                threads.submit(client.speak, TEXT, model=model, min_tokens=n, max_tokens=n) for n in lengths
            ]
            eventually(lambda: metric(server, "engine_tokens_total") >= before + sum(lengths))
            queued = metrics(server, 'nv_inference_pending_request_count{model="xtts_vocoder"')
        assert all(len(call.result().samples) for call in calls)
    assert queued == [most - 1]  # Triton has handed the first one over
