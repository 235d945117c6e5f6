"""The gateway's own WebSocket under a voice agent: flushes, interruptions, contexts and mistakes."""

import base64
import json
import threading

import numpy as np
import pytest
from websockets.sync.client import connect

from support import eventually, idle, joined, metric, snr
from support.gateway import FIXED, TEXT, pcm, tell
from tritone_client import FLUSH

SAME = 50


@pytest.fixture
def websocket(gateway):
    with connect(gateway.socket_url, proxy=None, max_queue=None) as websocket:
        tell(websocket, "session.config", response_format="pcm", ref_text="XTTS ignores it.", **FIXED)
        yield websocket


@pytest.fixture(scope="module")
def expected(client):
    return joined(client.stream([TEXT], **FIXED))


def until_done(websocket, count=1):
    """The binary audio, and the JSON messages."""
    audio, messages = b"", []
    while sum(each["type"] == "session.done" for each in messages) < count:
        if isinstance(message := websocket.recv(120), bytes):
            audio += message
        else:
            messages.append(json.loads(message))
    return pcm(audio), messages


def turn(websocket, text, **fields):
    tell(websocket, "input.text", text=text, **fields)
    tell(websocket, "input.done", **fields)


def test_a_flush_speaks_what_is_buffered_and_the_speech_goes_on(websocket, client, expected):
    tell(websocket, "input.text", text="Sure")
    tell(websocket, "input.flush")
    assert json.loads(websocket.recv(120))["type"] == "audio.start"
    turn(websocket, TEXT)
    audio, messages = until_done(websocket)
    assert [each["type"] for each in messages] == ["audio.done", "session.done"]
    assert snr(audio, np.concatenate([joined(client.stream(["Sure"], **FIXED)), expected])) > SAME


def test_the_client_flushes_a_live_stream(client):
    heard = threading.Event()

    def pieces():
        yield from ("Sure", FLUSH, FLUSH)
        assert heard.wait(120)
        yield " thing."

    texts = []
    for chunk in client.stream(pieces(), **FIXED):
        heard.set()
        texts += [segment.text for segment in chunk.segments]
    assert texts == ["Sure", "thing."]


def test_a_cancel_frees_the_work_and_leaves_the_socket_open(server, websocket, expected):
    eventually(lambda: idle(server))
    before = metric(server, "cancellations_total")
    tell(websocket, "session.config", response_format="pcm", **FIXED | {"min_tokens": 600, "max_tokens": 600})
    for _ in range(2):  # the second waits behind the first
        turn(websocket, "\n\n".join([TEXT] * 8))
    tell(websocket, "session.config", response_format="pcm", **FIXED)
    assert json.loads(websocket.recv(120))["type"] == "audio.start"
    tell(websocket, "input.cancel")
    assert until_done(websocket)[1] == [{"type": "session.done", "total_sentences": 0, "cancelled": True}]
    eventually(lambda: idle(server) and metric(server, "cancellations_total") == before + 1)
    turn(websocket, TEXT)
    assert snr(until_done(websocket)[0], expected) > SAME


def test_contexts_are_spoken_side_by_side_and_cancelled_alone(websocket, expected):
    for context in ("waits", "dropped"):
        tell(websocket, "input.text", text=TEXT[:3], context_id=context)
    turn(websocket, TEXT, context_id="passes")
    tell(websocket, "input.cancel", context_id="dropped")
    messages = until_done(websocket, 2)[1]
    turn(websocket, TEXT[3:], context_id="waits")
    binary, later = until_done(websocket)
    for context, own in (("passes", messages), ("waits", later)):
        chunks = [each for each in own if each["type"] == "audio.chunk"]
        assert {each["context_id"] for each in chunks} == {context}
        assert snr(pcm(b"".join(base64.b64decode(each["audio_b64"]) for each in chunks)), expected) > SAME
    assert len(binary) == 0


def test_the_contexts_of_a_socket_are_limited(websocket):
    for number in range(33):
        tell(websocket, "input.text", text=" ", context_id=str(number))
    error = json.loads(websocket.recv(120))
    assert error["context_id"] == "32" and "32 unfinished contexts" in error["message"]


def test_a_turn_with_nothing_to_say_is_empty(websocket, expected):
    for text in ("👍", "...", "", TEXT):
        turn(websocket, text)
    audio, messages = until_done(websocket, 4)
    assert messages[:3] == [{"type": "session.done", "total_sentences": 0}] * 3
    assert snr(audio, expected) > SAME


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("{", "JSON"),
        (b"\0", "binary"),
        ({"type": "input.audio"}, "type: "),
        ({"type": "input.text", "text": 3}, "text: "),
        ({"type": "session.config", "sample_rate": 1}, "sample_rate: "),
        ({"type": "session.config", "instructions": "Whisper."}, "instructions is not supported"),
        ({"type": "session.config", "task_type": "VoiceDesign"}, "VoiceDesign is not supported"),
        ({"type": "session.config", "max_new_tokens": 5}, "send max_tokens"),
    ],
)
def test_a_bad_message_gets_an_error_and_changes_nothing(websocket, expected, message, cause):
    websocket.send(json.dumps(message) if isinstance(message, dict) else message)
    turn(websocket, TEXT)
    audio, [error, *_] = until_done(websocket)
    assert (error["type"], error["status"]) == ("error", 400) and cause in error["message"]
    assert snr(audio, expected) > SAME


def test_a_speech_that_fails_ends_alone(websocket, expected):
    tell(websocket, "session.config", voice="nobody")
    tell(websocket, "input.text", text=TEXT)
    assert "nobody" in json.loads(websocket.recv(120))["message"]
    tell(websocket, "session.config")
    assert "only before the text" in json.loads(websocket.recv(120))["message"]
    turn(websocket, "The rest of that text.")
    assert until_done(websocket)[1] == [{"type": "session.done", "total_sentences": 0}]
    tell(websocket, "session.config", response_format="pcm", instructions="", task_type="Base", **FIXED)
    turn(websocket, TEXT)
    assert snr(until_done(websocket)[0], expected) > SAME
