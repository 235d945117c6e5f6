"""Who the gateway refuses, and what it does when a caller or Triton goes away."""

import contextlib
import http.client
import json
import socket
import subprocess
import sys
import threading

import httpx
import pytest
import tritonclient.grpc as triton_grpc
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from support import eventually, metric, recording
from support.gateway import FIXED, SPEECH, TEXT, VOICES, gateway_to, pcm
from tritone.server.gateway import app, errors, json_limit
from tritone.server.gateway.service import Service
from tritone.server.gateway.settings import Settings
from tritone_client import Busy

KEY, LIMIT = "a key+/=", 200_000
LISTED, STRANGER = "https://tavern.example", "https://stranger.example"
SENTENCE = "word " * 49 + "end. "
LONG = {"min_tokens": 600, "max_tokens": 600, "language": "en", "response_format": "pcm"}
UPLOAD = {"data": {"name": "guarded"}, "files": {"audio_sample": recording()}}
JSON = {"Content-Type": "application/json"}


def caller(gateway, **options):
    return httpx.Client(base_url=gateway.url, timeout=120, trust_env=False, **options)


@pytest.fixture(scope="module")
def gateway(server):
    with gateway_to(server.address.grpc_url, origins=f"{LISTED}/", max_body_bytes=LIMIT) as gateway:
        yield gateway


@pytest.fixture(scope="module")
def web(gateway):
    with caller(gateway) as web:
        yield web


def idle(server):
    return not any(metric(server, name) for name in ("open_requests", "engine_running", "engine_waiting"))


def say(websocket, kind, **fields):
    websocket.send(json.dumps({"type": kind, **fields}))


def test_the_gateway_imports_no_heavy_package():
    script = "import sys, tritone.server.gateway.__main__; print({'torch', 'vllm'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_a_key_guards_every_route_but_health_and_the_page(server):
    routes = [
        (method, route.path)
        for route in app.create(Service(Settings(""))).routes
        for method in getattr(route, "methods", ())
    ]
    with gateway_to(server.address.grpc_url, key=KEY) as gateway, caller(gateway) as web:
        for wrong in ({}, {"Authorization": f"Bearer {KEY}x"}, {"Authorization": b"Bearer \xe9"}):
            let_in = {
                path for method, path in routes if web.request(method, path, headers=wrong).status_code != 401
            }
            assert let_in == {"/health", "/", "/page.js", "/api.js", "/player.js", "/sound.js", "/page.css"}
        with pytest.raises(InvalidStatus, match="401"):
            connect(gateway.socket_url, proxy=None)

        right = {"Authorization": f"Bearer {KEY}", "Origin": STRANGER}
        assert web.get("/speakers", params={"api_key": KEY}).status_code == 200
        asking = {"Origin": STRANGER, "Access-Control-Request-Method": "POST"}
        assert web.options(VOICES, headers=asking).status_code == 200
        assert web.post(VOICES, headers=right, **UPLOAD).status_code == 200
        assert web.delete(f"{VOICES}/guarded", headers=right).status_code == 200
        with connect(gateway.socket_url, additional_headers=right, proxy=None) as websocket:
            say(websocket, "input.done")
            assert json.loads(websocket.recv(120))["type"] == "session.done"


@pytest.mark.parametrize(
    ("origin", "host", "reads", "writes"),
    [
        (None, None, True, True),
        ("http://localhost:8080", "localhost:8080", True, True),
        ("http://[::1]:8080", "[::1]:8080", True, True),
        (LISTED, "tavern.example", True, True),  # the gateway's own page, behind a proxy
        (LISTED, None, True, False),
        ("http://localhost:8000", None, True, False),
        (STRANGER, None, False, False),
        ("http://localhost.stranger.example", None, False, False),
        ("null", None, False, False),
        ("http://[", None, False, False),
        (STRANGER, "stranger.example", False, False),  # a name that has been pointed at this machine
        (None, "stranger.example", False, False),
    ],
)
def test_what_a_web_page_can_do_without_a_key(web, client, origin, host, reads, writes):
    headers = {name: value for name, value in (("Origin", origin), ("Host", host)) if value}
    listing = web.get("/speakers", headers=headers)
    assert listing.status_code == (200 if reads else 403)
    assert ("access-control-allow-origin" in listing.headers) == bool(reads and origin)
    added = web.post(VOICES, headers=headers, **UPLOAD)
    assert ("guarded" in [voice.name for voice in client.voices()]) == writes
    removed = web.delete(f"{VOICES}/guarded", headers=headers)
    assert added.status_code == removed.status_code == (200 if writes else 403)


def test_a_strangers_page_cannot_open_the_websocket(gateway):
    with pytest.raises(InvalidStatus, match="403"):
        connect(gateway.socket_url, origin=STRANGER, proxy=None)


def test_the_limit_on_a_body(gateway, web):
    body = json.dumps({"input": TEXT} | FIXED).encode().ljust(LIMIT)
    assert web.post(SPEECH, content=body, headers=JSON).status_code == 200
    for content in (body + b" ", iter([body, b" "])):
        answer = web.post(SPEECH, content=content, headers=JSON)
        assert (answer.status_code, answer.json()["error"]["code"]) == (413, "too_large")
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", gateway.port)) as connection:
        connection.request("POST", VOICES, headers={"Content-Length": str(10**12)})
        assert connection.getresponse().status == 413
    with connect(gateway.socket_url, proxy=None) as websocket:
        websocket.send(" " * (LIMIT + 1))
        eventually(lambda: websocket.close_code == 1009)


def test_the_limit_on_values_in_json(server):
    crowded = {"ignored": [[]] * json_limit.MAX_VALUES}
    with gateway_to(server.address.grpc_url) as gateway, caller(gateway) as web:
        refused = web.post(SPEECH, json={"input": TEXT, **FIXED, **crowded})
        assert refused.status_code == 413 and "200,000 values" in refused.text
        with connect(gateway.socket_url) as websocket:
            say(websocket, "session.config", **crowded)
            assert json.loads(websocket.recv())["status"] == 413
        for size in (1 << 20, 3_000_000):  # the body is passed on in pieces of 1 MiB
            body = json.dumps({"input": TEXT, **FIXED, "ignored": '[{,:"' * 100_000}).ljust(size)
            assert web.post(SPEECH, content=body, headers=JSON).status_code == 200


def test_busy_is_429_although_it_is_a_kind_of_unavailable():
    answer = errors.response(Busy("full"))
    assert (answer.status_code, answer.headers["retry-after"]) == (429, "1")


@pytest.mark.long
def test_a_full_queue_is_429(server, web):
    with triton_grpc.InferenceServerClient(server.address.grpc_url) as triton:
        config = triton.get_model_config("xtts_stream", as_json=True)["config"]
        original = json.dumps(config)
        config["instance_group"] = [{"kind": "KIND_CPU", "count": 1}]
        config["parameters"]["max_requests"] = {"string_value": "1"}
        triton.load_model("xtts_stream", config=json.dumps(config))
        try:
            with web.stream("POST", SPEECH, json=LONG | {"input": SENTENCE * 39}) as accepted:
                refused = web.post(SPEECH, json={"input": TEXT})
            eventually(lambda: web.post(SPEECH, json=FIXED | {"input": TEXT}).status_code == 200)
        finally:
            triton.load_model("xtts_stream", config=original)
    assert (accepted.status_code, refused.status_code, refused.json()["error"]["code"]) == (200, 429, "busy")


def test_a_prefix_goes_before_the_models_names(server):
    with gateway_to(server.address.grpc_url, "--prefix=absent_") as gateway, caller(gateway) as web:
        for answer, model in (
            (web.get("/health"), "absent_xtts_stream"),
            (web.get(VOICES), "absent_xtts_voices"),
            (
                web.post(SPEECH, json={"input": TEXT, "voice": "alloy"}),
                "absent_xtts_stream",
            ),  # needs no store
        ):
            assert answer.status_code == 503
            assert model in answer.json()["error"]["message"]


@pytest.mark.parametrize("way", ["stream", "long stream", "whole", "websocket"])
def test_a_caller_who_leaves_cancels_the_request(server, gateway, way):
    eventually(lambda: idle(server))
    before, text = metric(server, "cancellations_total"), SENTENCE * (400 if "long" in way else 39)
    with contextlib.ExitStack() as stack:
        if way == "websocket":
            websocket = stack.enter_context(connect(gateway.socket_url, proxy=None, max_queue=None))
            say(websocket, "session.config", **LONG)
            say(websocket, "input.text", text=text)
        else:
            connection = http.client.HTTPConnection("127.0.0.1", gateway.port)
            stack.callback(connection.close)
            connection.request(
                "POST", SPEECH, json.dumps(LONG | {"input": text, "stream": way != "whole"}), JSON
            )
        eventually(lambda: metric(server, "engine_running") > 0)
    eventually(lambda: idle(server) and metric(server, "cancellations_total") == before + 1)


def test_a_caller_who_stops_reading_harms_no_one_and_is_dropped(server):
    pauses = 'A word. <break time="10s"/> ' * 400  # more than the sockets can hold, for little work
    body = json.dumps(FIXED | {"input": pauses, "min_tokens": 1, "max_tokens": 1, "response_format": "pcm"})
    eventually(lambda: idle(server))
    before = metric(server, "cancellations_total")
    with gateway_to(server.address.grpc_url, timeout_seconds=1) as gateway, caller(gateway) as web:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", gateway.port)) as stalled:
            stalled.request("POST", SPEECH, body, JSON)
            unread = stalled.getresponse()
            while metric(server, "cancellations_total") == before:
                answer = web.post(SPEECH, json=FIXED | {"input": TEXT, "response_format": "pcm"})
                assert len(pcm(answer.content)) == pytest.approx(12 * 1114, abs=256)
            with pytest.raises(http.client.IncompleteRead):
                unread.read()
        with connect(gateway.socket_url, proxy=None) as silent:
            assert json.loads(silent.recv(120))["status"] == 408


@contextlib.contextmanager
def cable(port):
    """Another port that leads to `port`, and a function that cuts what is connected through it."""
    ends = []

    def pump(source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                sink.sendall(data)

    def accept():
        with contextlib.suppress(OSError):
            while True:
                pair = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                ends.extend(pair)
                for direction in (pair, pair[::-1]):
                    threading.Thread(target=pump, args=direction, daemon=True).start()

    def cut():
        for end in (listener, *ends):
            with end, contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield f"127.0.0.1:{listener.getsockname()[1]}", cut


def test_losing_triton_is_visible_in_every_stream(server):
    body = LONG | {"input": SENTENCE * 8}
    with cable(server.address.grpc) as (url, cut), gateway_to(url) as gateway, caller(gateway) as web:
        assert web.get("/health").json() == {"status": "ready"}
        with (
            web.stream("POST", SPEECH, json=body) as audio,
            web.stream("POST", SPEECH, json=body | {"stream_format": "sse"}) as events,
        ):
            assert audio.status_code == events.status_code == 200
            cut()
            with pytest.raises(httpx.RemoteProtocolError):
                audio.read()
            lines = []
            with pytest.raises(httpx.RemoteProtocolError):
                lines.extend(filter(None, events.iter_lines()))
        assert json.loads(lines[-1].removeprefix("data: "))["error"]["type"] == "server_error"
        assert web.get("/health").status_code == web.post(SPEECH, json=body).status_code == 503
        with connect(gateway.socket_url, proxy=None) as websocket:
            say(websocket, "input.text", text=TEXT)
            assert json.loads(websocket.recv(120))["status"] == 503
    eventually(lambda: idle(server))


def test_sigterm_finishes_what_is_being_spoken(server, client):
    settings = FIXED | {"min_tokens": 100, "max_tokens": 100}
    with (
        gateway_to(server.address.grpc_url) as gateway,
        caller(gateway) as web,
        connect(gateway.socket_url, proxy=None, max_queue=None) as websocket,
    ):
        say(websocket, "session.config", **FIXED)
        say(websocket, "input.text", text="Here is the first sentence of two. And")
        assert json.loads(websocket.recv(120))["type"] == "audio.start"
        with web.stream("POST", SPEECH, json=settings | {"input": TEXT, "response_format": "pcm"}) as answer:
            gateway.process.terminate()
            eventually(lambda: web.get("/health").status_code == 503)
            assert len(pcm(answer.read())) == len(client.speak(TEXT, **settings).samples)
        say(websocket, "input.text", text=" here is the second.")
        say(websocket, "input.done")
        while isinstance(message := websocket.recv(120), bytes):
            pass
        assert json.loads(message)["type"] == "audio.done"
        assert gateway.process.wait(120) == 0
