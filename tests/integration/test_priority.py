"""The input `priority` changes when a request runs, and nothing else."""

import contextlib
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tritonclient.grpc as triton_grpc
from tritonclient.utils import np_to_triton_dtype
from websockets.sync.client import connect

from support import DEVICE, as_tensor, eventually, idle, infer, joined, labelled, metric, snr
from support.gateway import FIXED, SPEECH, TEXT, pcm
from tritone_client import InvalidArgument

CALLS = 6  # since each has only some of its segments in the engine at once
BACKLOG = 4000  # segments in each, of which the last is still due before a request of priority 1,000
TOKENS = 200 if DEVICE.type == "cuda" else 16  # in each, for the backlog to outlast the test


@pytest.fixture(scope="module")
def expected(client):
    return client.speak(TEXT, **FIXED).samples


@contextlib.contextmanager
def full_engine(server):
    """Slots keep coming free, and there is always a job waiting for them."""
    inputs = infer(server, "xtts_conditioning", ["gpt_cond_latent"], voice="noise-1")
    length = TOKENS // 4  # of each text, or min_tokens would be refused as out of proportion to it
    inputs["text_tokens"] = np.full(BACKLOG * length, 5, np.int32)
    inputs["text_lengths"] = np.full(BACKLOG, length, np.int32)
    inputs |= {name: as_tensor(name, TOKENS) for name in ("min_tokens", "max_tokens")}
    tensors = [
        triton_grpc.InferInput(name, array.shape, np_to_triton_dtype(array.dtype)).set_data_from_numpy(array)
        for name, array in inputs.items()
    ]
    with triton_grpc.InferenceServerClient(server.address.grpc_url) as caller:
        calls = [caller.async_infer("xtts_gpt", tensors, lambda result, error: None) for _ in range(CALLS)]
        try:
            eventually(lambda: metric(server, "engine_waiting") > 0)
            yield
        finally:
            for call in calls:
                call.cancel()
    eventually(lambda: idle(server))


def test_a_higher_number_waits_while_later_requests_pass(server, client, expected):
    eventually(lambda: idle(server))
    with ThreadPoolExecutor(1) as thread, full_engine(server):
        last = thread.submit(client.speak, TEXT, priority=1000, **FIXED)
        eventually(lambda: last.done() or labelled(server, "open_requests", model="xtts"))
        for _ in range(2):  # at the same rank, `last` would end with the first of these at the latest
            assert snr(client.speak(TEXT, **FIXED).samples, expected) > 60
        assert not last.done()
    assert snr(last.result().samples, expected) > 60


@pytest.mark.parametrize("model", ["xtts", "xtts_stream", "xtts_live"])
def test_the_audio_is_the_same_and_the_range_is_checked(client, expected, model):
    def speak(priority):
        options = FIXED | {"model": model, "priority": priority}
        return joined([client.speak(TEXT, **options)] if model == "xtts" else client.stream(TEXT, **options))

    assert snr(speak(1000), expected) > 60
    for priority in (-1, 1001):
        with pytest.raises(InvalidArgument, match="priority must be"):
            speak(priority)


@pytest.mark.parametrize(
    "route", [f"POST {SPEECH}", "POST /tts", "POST /tts_stream", "POST /tts_to_audio/", "GET /tts_stream"]
)
def test_the_gateways_routes_pass_it_on(web, route):
    """Only Triton knows the range."""
    method, path = route.split()
    fields = FIXED | {"input": TEXT, "text": TEXT, "speaker_wav": "noise-1"}
    if route in ("POST /tts", "POST /tts_stream"):
        fields |= web.get("/studio_speakers").json()["noise-1"]
    good, bad = (
        web.request(method, path, **{"params" if method == "GET" else "json": fields | {"priority": number}})
        for number in (1000, 1001)
    )
    assert (good.status_code, bad.status_code) == (200, 400)
    assert "priority must be" in bad.json()["error"]["message"]


def test_the_websocket_passes_it_on(gateway, expected):
    def answers(priority):
        config = FIXED | {"type": "session.config", "response_format": "pcm", "priority": priority}
        with connect(gateway.socket_url, proxy=None) as websocket:
            for message in (config, {"type": "input.text", "text": TEXT}, {"type": "input.done"}):
                websocket.send(json.dumps(message))
            while isinstance(answer := websocket.recv(120), bytes) or '"audio.start"' in answer:
                yield answer
            yield json.loads(answer)

    _, *audio, _ = answers(1000)
    assert snr(pcm(b"".join(audio)), expected) > 50
    *_, end = answers(1001)
    assert end["type"] == "error" and "priority must be" in end["message"]
