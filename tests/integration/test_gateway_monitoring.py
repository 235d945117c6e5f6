"""The gateway's request ids, metrics, log and named keys, with several workers."""

import contextlib
import json
import re
import shutil
import subprocess
from types import SimpleNamespace

import httpx
import psutil
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from support import eventually, idle
from support.gateway import FIXED, SPEECH, TEXT, gateway_to

KEYS = {"default": "secret-of-the-operator", "ana": "secret-of-ana", "bo": "secret-of-bo"}
BODY = FIXED | {"input": TEXT, "response_format": "pcm"}


def bearer(name):
    return {"Authorization": f"Bearer {KEYS[name]}"}


@pytest.fixture(scope="module")
def keyed(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gateway")
    (folder / "keys.toml").write_text(
        f'[ana]\nkey = "{KEYS["ana"]}"\nmax_requests = 10\n[bo]\nkey = "{KEYS["bo"]}"'
    )
    variables = {"KEYS": folder / "keys.toml", "LOG": folder / "log", "WORKERS": 3}
    variables = {f"TRITONE_API_{name}": str(value) for name, value in variables.items()}
    with (
        gateway_to(server.address.grpc_url, key=KEYS["default"], variables=variables) as gateway,
        httpx.Client(base_url=gateway.url, timeout=120, trust_env=False) as web,
    ):
        yield SimpleNamespace(gateway=gateway, web=web, log=folder / "log")


def figure(keyed, series):
    text = keyed.web.get("/metrics", headers=bearer("default")).text
    found = re.search(rf"(?m)^tritone_gateway_{re.escape(series)} (\S+)$", text)
    return float(found[1]) if found else 0


def logged(keyed, request_id):
    def lines():
        return [
            line for line in map(json.loads, keyed.log.read_text().splitlines()) if line["id"] == request_id
        ]

    eventually(lambda: keyed.log.exists() and lines(), 10)
    [line] = lines()
    return line


def socket_of(keyed, name):
    return connect(keyed.gateway.socket_url, proxy=None, additional_headers=bearer(name))


def speak_on(socket):
    messages = (
        {"type": "session.config", **FIXED, "response_format": "pcm"},
        {"type": "input.text", "text": TEXT},
    )
    for message in (*messages, {"type": "input.done"}):
        socket.send(json.dumps(message))
    received = [socket.recv(120)]
    while "session.done" not in str(received[-1]):
        received.append(socket.recv(120))
    return b"".join(each for each in received if isinstance(each, bytes))


def test_a_keys_limit_and_counts_hold_across_workers_and_outlive_one(keyed):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket_of(keyed, "ana")) for _ in range(10)]
        workers = psutil.Process(keyed.gateway.process.pid).children()
        assert len(workers) == 3 and figure(keyed, 'open_requests{key="ana"}') == 10
        refused = keyed.web.post(SPEECH, json=BODY, headers=bearer("ana"))
        assert (refused.status_code, refused.headers["retry-after"]) == (
            429,
            "1",
        ) and "10 open" in refused.text
        with pytest.raises(InvalidStatus, match="429"):
            socket_of(keyed, "ana")
        assert keyed.web.get("/v1/models", headers=bearer("bo")).status_code == 200
        seconds = sum(len(speak_on(socket)) for socket in sockets[::4]) / 48000  # one in each worker
        for worker in workers:
            worker.kill()
        psutil.wait_procs(workers, 10)
    assert figure(keyed, 'open_requests{key="ana"}') == 0
    for stream in (True, False):
        seconds += (
            len(keyed.web.post(SPEECH, json=BODY | {"stream": stream}, headers=bearer("ana")).content) / 48000
        )
    assert keyed.web.post(SPEECH, json=BODY | {"voice": "nobody"}, headers=bearer("ana")).status_code == 404
    assert figure(keyed, 'characters_total{key="ana"}') == 5 * len(TEXT)
    assert figure(keyed, 'audio_seconds_total{key="ana"}') == pytest.approx(seconds)
    assert figure(keyed, 'refusals_total{key="ana"}') == 2
    assert figure(keyed, 'characters_total{key="default"}') == 0
    assert figure(keyed, f'requests_total{{route="{SPEECH}",status="404"}}') == 1


def test_a_named_key_sees_only_its_own_metrics(keyed):
    assert keyed.web.get("/metrics").status_code == 401
    own, everything = (keyed.web.get("/metrics", headers=bearer(name)).text for name in ("bo", "default"))
    assert set(re.findall(r"\{(.*)\}", own)) == {'key="bo"'}
    assert (
        'key="ana"' in everything
        and 'request_duration_seconds_bucket{route="/metrics",le="+Inf"}' in everything
    )
    if promtool := shutil.which("promtool"):
        subprocess.run([promtool, "check", "metrics"], input=everything, text=True, check=True)


def test_every_answer_has_an_id_and_a_line_without_text_or_keys(keyed, server):
    web, trace = keyed.web, "ab" * 16
    headers = bearer("bo") | {"X-Request-Id": "call-7", "traceparent": f"00-{trace}-{'cd' * 8}-01"}
    spoken = web.post(SPEECH, json=BODY, headers=headers)
    assert spoken.headers["x-request-id"] == "call-7"
    line = logged(keyed, "call-7")
    assert 0 < line.pop("first_byte_seconds") <= line.pop("seconds") and line.pop("time")
    assert line == {
        **{
            "id": "call-7",
            "trace_id": trace,
            "key_name": "bo",
            "method": "POST",
            "route": SPEECH,
            "status": 200,
        },
        **{"characters": len(TEXT), "audio_seconds": pytest.approx(len(spoken.content) / 48000, abs=1e-3)},
    }

    keyed.log.rename(rotated := keyed.log.with_name("rotated"))
    query = {"text": "private words", "speaker_wav": "private", "language": "en", "api_key": KEYS["bo"]}
    odd = bearer("bo") | {"X-Request-Id": 'private "id"', "traceparent": "private", "tracestate": b"\xe9"}
    answers = [
        (web.get("/tts_stream", params=query), "/tts_stream", 404),
        (web.delete("/v1/audio/voices/private", headers=odd), "/v1/audio/voices/{name}", 404),
        (web.request("PRIVATE", "/private", headers=odd), "none", 404),
        (web.post(SPEECH, json=BODY, headers={"Authorization": "Bearer secret"}), "none", 401),
    ]
    for answer, route, status in answers:
        line = logged(keyed, answer.headers["x-request-id"])
        assert (answer.status_code, line["status"], line["route"]) == (status, status, route)

    long = BODY | {"input": "A sentence of private words. " * 200, "min_tokens": 300, "max_tokens": 300}
    with web.stream("POST", SPEECH, json=long, headers=bearer("bo")) as left:
        assert left.status_code == 200
    assert logged(keyed, left.headers["x-request-id"])["status"] == 499
    with socket_of(keyed, "bo") as socket:
        speak_on(socket)
    line = logged(keyed, socket.response.headers["x-request-id"])
    assert (line["route"], line["status"], line["characters"]) == (f"{SPEECH}/stream", 101, len(TEXT))

    written = (
        keyed.log.read_text() + rotated.read_text() + web.get("/metrics", headers=bearer("default")).text
    )
    assert not re.search("private|secret|a test", written, re.IGNORECASE)
    eventually(lambda: idle(server))
