"""ElevenLabs' API on the gateway. test_voice_agents.py has the frameworks' plugins."""

import base64
import io
import json
import subprocess
import urllib.parse

import av
import numpy as np
import pytest
from websockets.sync.client import connect

from support import ROOT, environment, eventually, idle, joined, metric, recording, snr
from support.gateway import FIXED, TEXT, gateway_to, pcm

SAME = 50
ANY_VOICE = "/v1/text-to-speech/hpp4J3VqNfWAUOO0d1Us"  # LiveKit's default


def socket_to(gateway, route, **query):
    query = urllib.parse.urlencode(FIXED | {"output_format": "pcm_24000"} | query)
    return connect(f"ws://127.0.0.1:{gateway.port}{ANY_VOICE}/{route}?{query}", proxy=None, max_queue=None)


def say(websocket, **message):
    websocket.send(json.dumps(message))


def until_final(websocket, count=1):
    messages = []
    while sum("isFinal" in each for each in messages) < count:
        messages.append(json.loads(websocket.recv(120)))
    return messages


def audio_of(messages, context):
    own = (each for each in messages if each["contextId"] == context)
    return pcm(b"".join(base64.b64decode(each.get("audio", "")) for each in own))


def test_the_sdk(server, client):
    voice = client.voices()[1].name
    with gateway_to(server.address.grpc_url, key="sesame") as gateway:
        program = ROOT / "tests/support/elevenlabs/program.py"
        command = [environment("elevenlabs"), program, gateway.url, "sesame", voice, TEXT]
        results = json.loads(subprocess.check_output(command))
    expected = client.speak(TEXT, voice=voice, word_timestamps=True, **FIXED)
    for route in ("convert", "stream", "timed", "lines"):
        assert snr(pcm(base64.b64decode(results[route])), expected.samples) > SAME
    assert pcm(base64.b64decode(results["realtime"])).std() == pytest.approx(expected.samples.std(), rel=0.5)
    times = results["alignment"]
    assert "".join(times["characters"]) == TEXT == "".join(results["line_characters"]).strip()
    assert times["character_start_times_seconds"][TEXT.index("test")] == round(expected.words[2].start, 3)
    assert times["character_end_times_seconds"][-1] == round(expected.words[2].end, 3)
    assert results["voices"] == results["search"] and voice in results["voices"]
    for refusal, cause in zip(results["refusals"], ["nobody", "nobody", "API key"], strict=True):
        assert cause in refusal


@pytest.mark.parametrize(
    ("name", "codec", "rate", "bit_rate"),
    [
        (None, "mp3", 44100, 128_000),
        ("mp3_22050_32", "mp3", 22050, 32_000),
        ("opus_48000_96", "opus", 48000, None),
        ("wav_16000", "pcm_s16le", 16000, 256_000),
        ("ulaw_8000", "pcm_mulaw", 8000, 64_000),
        ("alaw_8000", "pcm_alaw", 8000, 64_000),
    ],
)
def test_formats(web, client, name, codec, rate, bit_rate):
    query = {"output_format": name} if name else {}
    answer = web.post(f"{ANY_VOICE}/stream", params=query, json=FIXED | {"text": TEXT})
    assert answer.headers["content-type"].startswith("audio/")
    headless = codec.removeprefix("pcm_") if codec.endswith("law") else None
    with av.open(io.BytesIO(answer.content), "r", headless, {"sample_rate": "8000"}) as file:
        context, to_float = file.streams.audio[0].codec_context, av.AudioResampler("flt")
        assert (context.codec.canonical_name, context.sample_rate) == (codec, rate)
        assert bit_rate in (None, context.bit_rate)
        samples = [
            part.to_ndarray()[0] for frame in file.decode(audio=0) for part in to_float.resample(frame)
        ]
    assert len(np.concatenate(samples)) / rate == pytest.approx(client.speak(TEXT, **FIXED).seconds, abs=0.1)
    if headless:
        plain = web.post(ANY_VOICE, params={"output_format": "pcm_8000"}, json=FIXED | {"text": TEXT})
        assert snr(np.concatenate(samples), pcm(plain.content)) > 20


def test_an_unknown_format_is_named(web):
    answer = web.post(ANY_VOICE, params={"output_format": "pcm_1"}, json={"text": TEXT})
    assert answer.status_code == 400 and "alaw_8000" in answer.text


def test_a_voice_stored_under_an_elevenlabs_id_takes_over_from_the_default(web, client):
    name, body = ANY_VOICE.rpartition("/")[2], FIXED | {"text": TEXT, "voice_settings": {"speed": 1.2}}

    def heard():
        return pcm(web.post(f"{ANY_VOICE}?output_format=pcm_24000", json=body).content)

    assert snr(heard(), client.speak(TEXT, speed=1.2, **FIXED).samples) > SAME
    web.post("/v1/audio/voices", data={"name": name}, files={"audio_sample": recording()}).raise_for_status()
    try:
        assert snr(heard(), client.speak(TEXT, voice=name, speed=1.2, **FIXED).samples) > SAME
    finally:
        web.delete(f"/v1/audio/voices/{name}")


def test_stream_input_ends_with_empty_text(gateway, client):
    with socket_to(gateway, "stream-input") as websocket:
        for text in (" ", TEXT, ""):
            say(websocket, text=text)
        *messages, last = map(json.loads, websocket)
    assert (last, websocket.close_code) == ({"isFinal": True}, 1000)
    assert snr(audio_of(messages, None), joined(client.stream([TEXT], **FIXED))) > SAME


@pytest.mark.parametrize("from_the_start", [False, True])
def test_both_clocks_give_the_words_times_across_a_flush(gateway, client, from_the_start):
    expected = client.speak(TEXT, word_timestamps=True, **FIXED)
    with socket_to(gateway, "multi-stream-input", sync_alignment=from_the_start) as websocket:
        for _ in range(2):
            say(websocket, context_id="a", text=TEXT, flush=True)
        say(websocket, context_id="a", close_context=True)
        *messages, last = until_final(websocket)
    assert last == {"isFinal": True, "contextId": "a"}
    text, starts, origin = "", [], 0
    for times in filter(None, (each["alignment"] for each in messages)):
        text += "".join(times["chars"])
        starts += [origin + start for start in times["charStartTimesMs"]]
        origin = 0 if from_the_start else starts[-1] + times["charDurationsMs"][-1]
    assert text == f"{TEXT} {TEXT} "
    once = np.array([word.start for word in expected.words])
    words = [start / 1000 for start, before in zip(starts, f" {text}", strict=False) if before == " "]
    assert words == pytest.approx([*once, *once + expected.seconds], abs=0.002)


def test_contexts_speak_side_by_side_and_one_fails_alone(gateway, client):
    with socket_to(gateway, "multi-stream-input") as websocket:
        say(websocket, text="")  # a keep-alive
        say(websocket, context_id="bad", text=TEXT, voice_settings={"speed": 99})
        for context, text in (("a", TEXT), ("b", "Another one."), ("empty", "👍"), ("bad", "")):
            say(websocket, context_id=context, text=text, flush=True)
        say(websocket, close_socket=True)
        messages = list(map(json.loads, websocket))
    assert websocket.close_code == 1000
    assert {each["contextId"] for each in messages if "isFinal" in each} == {"a", "b", "empty", "bad"}
    [error] = (each for each in messages if "error" in each)
    assert error["contextId"] == "bad" and "speed" in error["error"]
    for context, text in (("a", TEXT), ("b", "Another one.")):
        assert snr(audio_of(messages, context), joined(client.stream([text], **FIXED))) > SAME


@pytest.mark.parametrize("after_its_turn", [False, True])
def test_closing_a_context_without_a_flush_or_again_interrupts_it(server, gateway, after_its_turn):
    eventually(lambda: idle(server))
    before = metric(server, "cancellations_total")
    with socket_to(
        gateway, "multi-stream-input", min_tokens=600, max_tokens=600, auto_mode=True
    ) as websocket:
        say(websocket, context_id="a", text="A sentence that needs no space after it.", flush=after_its_turn)
        if after_its_turn:
            say(websocket, context_id="a", close_context=True)
        assert json.loads(websocket.recv(120))["audio"]
        say(websocket, context_id="a", close_context=True)
        until_final(websocket)
        eventually(lambda: idle(server) and metric(server, "cancellations_total") == before + 1)
        say(websocket, close_socket=True)
        assert list(websocket) == []
