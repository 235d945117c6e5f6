"""The gateway's processes: how many there are, how they share connections, and how they end."""

import contextlib
import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import time

import httpx
import psutil
import pytest
import tritonclient.grpc as triton_grpc
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from support import eventually, recording, snr
from support.gateway import FIXED, SPEECH, TEXT, VOICES, gateway_to, pcm

COMMAND = [sys.executable, "-m", "tritone.server.gateway"]
SAME = 50  # dB: what 16 bits leave of this model's quiet audio
NO_DELAY = """
import socket, sys
from tritone.server.gateway import pool, serving, settings, worker

work = worker.Worker(settings.Settings(sys.argv[1]), True).run
with serving.listen("127.0.0.1", 0) as listener, pool.Pool(work, 1) as workers:
    caller = socket.create_connection(listener.getsockname())
    workers.assign(accepted := listener.accept()[0])
    caller.sendall(b"GET /languages HTTP/1.0\\r\\n\\r\\n")
    print(caller.recv(12).decode(), accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY))
"""


def with_workers(server, most):
    return gateway_to(server.address.grpc_url, variables={"TRITONE_API_WORKERS": str(most)})


def workers(process):
    return psutil.Process(process.pid).children()


def callers(worker, port):
    """The ports from which it holds connections."""
    return {each.raddr.port for each in worker.net_connections("tcp") if each.laddr.port == port}


def ask(connection, path="/languages", body=None):
    headers = {"Content-Type": "application/json"}
    connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
    answer = connection.getresponse()
    content = answer.read()
    assert answer.status == 200, content
    return content


@contextlib.contextmanager
def kept(port, count):
    """Connections that are opened in one burst, and have each been answered."""
    with contextlib.ExitStack() as stack:
        connections = [http.client.HTTPConnection("127.0.0.1", port, timeout=120) for _ in range(count)]
        for connection in connections:
            stack.callback(connection.close)
            connection.connect()
        for connection in connections:
            ask(connection)
        yield connections


@contextlib.contextmanager
def alone(server):
    """In a process group of its own, as in a terminal, and with no demand on how it ends."""
    with subprocess.Popen(
        [*COMMAND, f"--url={server.address.grpc_url}", "--port=0"],
        env=os.environ | {"TRITONE_API_WORKERS": "2"},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process, int(process.stdout.readline().rpartition(":")[2])
        finally:
            process.kill()


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_workers_start_as_connections_come_and_share_them_evenly(server):
    with with_workers(server, 3) as gateway, kept(gateway.port, 2):
        assert len(workers(gateway.process)) == 1
        with kept(gateway.port, 28):
            assert [len(callers(each, gateway.port)) for each in workers(gateway.process)] == [10] * 3


def test_new_connections_go_to_the_worker_whose_callers_left(server):
    with with_workers(server, 2) as gateway, kept(gateway.port, 16) as connections:
        emptied = workers(gateway.process)[0]
        ports = callers(emptied, gateway.port)
        for connection in connections:
            if connection.sock.getsockname()[1] in ports:
                connection.close()
        eventually(lambda: not callers(emptied, gateway.port))
        time.sleep(1)  # a worker reports ten times a second
        with kept(gateway.port, 8):
            assert len(callers(emptied, gateway.port)) == 8


def test_a_burst_waits_for_a_worker_that_is_behind(server):
    """It is more than the socket to the worker can hold."""
    with with_workers(server, 1) as gateway, kept(gateway.port, 1), contextlib.ExitStack() as stack:
        (worker,) = workers(gateway.process)
        worker.suspend()
        try:
            burst = [
                stack.enter_context(socket.create_connection(("127.0.0.1", gateway.port), 120))
                for _ in range(600)
            ]
            for each in burst:
                each.sendall(b"GET /languages HTTP/1.1\r\nHost: localhost\r\n\r\n")
        finally:
            worker.resume()
        assert {each.recv(12) for each in burst} == {b"HTTP/1.1 200"}


def test_nagles_algorithm_is_off(server):
    command = [sys.executable, "-c", NO_DELAY, server.address.grpc_url]
    assert subprocess.check_output(command, text=True, timeout=120).strip() == "HTTP/1.1 200 1"


def test_a_voice_added_through_one_worker_is_used_at_once_through_the_others(server, client):
    body = FIXED | {"input": TEXT, "voice": "cedar", "response_format": "pcm"}
    with with_workers(server, 2) as gateway, kept(gateway.port, 8) as connections:
        assert len(workers(gateway.process)) == 2
        pair = connections[0], connections[-1]
        built_in = [ask(each, SPEECH, body) for each in pair]
        form = {"data": {"name": "cedar"}, "files": {"audio_sample": recording()}}
        httpx.post(gateway.url + VOICES, timeout=120, trust_env=False, **form).raise_for_status()
        try:
            stored = [ask(each, SPEECH, body) for each in pair]
            expected = client.speak(TEXT, voice="cedar", **FIXED).samples
        finally:
            httpx.delete(f"{gateway.url}{VOICES}/cedar", timeout=120, trust_env=False).raise_for_status()
        for before, after in zip(built_in, stored, strict=True):
            assert snr(pcm(before), expected) < SAME < snr(pcm(after), expected)


def test_plain_english_skips_the_text_stage_and_other_languages_are_still_detected(server, client):
    def calls():
        with triton_grpc.InferenceServerClient(server.address.grpc_url) as triton:
            return triton.get_inference_statistics("xtts_text").model_stats[0].inference_stats.success.count

    auto = FIXED | {"language": "auto"}
    with with_workers(server, 2) as gateway, kept(gateway.port, 1) as (connection,):
        for text, sent_on in (("We have 21 of them in the house.", 0), ("Wir haben 21 davon im Haus.", 1)):
            before = calls()
            spoken = pcm(ask(connection, SPEECH, auto | {"input": text, "response_format": "pcm"}))
            eventually(lambda: calls() == before + sent_on, 10)  # noqa: B023
            assert snr(spoken, client.speak(text, **auto).samples) > SAME


def test_a_worker_that_dies_is_replaced(server):
    with with_workers(server, 1) as gateway, kept(gateway.port, 1):
        (first,) = workers(gateway.process)
        first.kill()
        eventually(lambda: workers(gateway.process) not in ([], [first]), 30)
        with kept(gateway.port, 1) as (connection,):
            assert ask(connection, SPEECH, FIXED | {"input": TEXT})


def test_no_worker_outlives_a_gateway_that_is_killed(server):
    with alone(server) as (process, port), kept(port, 8):
        orphans = workers(process)
        assert len(orphans) == 2
        orphans[0].suspend()  # not even one that is stuck
        process.kill()
        try:
            eventually(lambda: all(map(ended, orphans)), 30)
        finally:
            for orphan in orphans:
                with contextlib.suppress(psutil.NoSuchProcess):
                    orphan.kill()


@pytest.mark.parametrize("twice", [False, True])
def test_ctrl_c_finishes_the_speech_and_a_second_does_not(server, twice):
    with (
        alone(server) as (process, port),
        kept(port, 4),
        connect(f"ws://127.0.0.1:{port}{SPEECH}/stream", proxy=None, max_queue=None) as websocket,
    ):
        websocket.send(json.dumps({"type": "session.config", **FIXED}))
        websocket.send(json.dumps({"type": "input.text", "text": "Here is the first sentence of two. And"}))
        assert json.loads(websocket.recv(120))["type"] == "audio.start"
        idle, speaking = workers(process)
        os.killpg(process.pid, signal.SIGINT)
        eventually(lambda: ended(idle), 30)
        if twice:
            os.killpg(process.pid, signal.SIGINT)
        else:
            websocket.send(json.dumps({"type": "input.done"}))
        kinds = []
        with contextlib.suppress(ConnectionClosed):
            kinds.extend(json.loads(each)["type"] for each in websocket if isinstance(each, str))
        assert kinds == ([] if twice else ["audio.done", "session.done"])
        assert process.wait(20) == 0
        assert ended(speaking)


def test_a_port_in_use_is_an_error(server, gateway):
    command = [*COMMAND, f"--url={server.address.grpc_url}", f"--port={gateway.port}"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert result.returncode == 1
    assert f"cannot listen on port {gateway.port}" in result.stderr
