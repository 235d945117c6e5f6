"""Other servers' interfaces give the audio that Triton gives."""

import base64
import io
import json
import socket
import struct
import urllib.parse
import wave

import numpy as np
import openai
import pytest
import soundfile
import soxr
from websockets.sync.client import connect

from support import joined, recording, snr
from support.gateway import FIXED, SPEECH, TEXT, VOICES, decoded, likeness, pcm, tell

SAME = 50  # dB: what 16 bits leave of this model's quiet audio
REFERENCE = base64.b64encode(recording()).decode()


@pytest.fixture(scope="module")
def built_in(client):
    return [voice.name for voice in client.voices() if voice.kind == "built-in"]


@pytest.fixture(scope="module")
def expected(client):
    return client.speak(TEXT, **FIXED).samples


def create(sdk, voice="alloy", extra=None, **fields):
    request = {"model": "tts-1", "input": TEXT, "response_format": "pcm"} | fields
    return sdk.audio.speech.create(voice=voice, extra_body=FIXED | (extra or {}), **request)


def low_band(samples, rate):
    """Random weights make hiss, the top of which a lossy codec drops."""
    return soxr.resample(soxr.resample(samples, rate, 8000), 8000, 24000)


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize(
    ("kind", "media_type", "codec"),
    [
        (openai.omit, "audio/mpeg", "mp3"),
        ("opus", "audio/ogg", "opus"),
        ("aac", "audio/aac", "aac"),
        ("flac", "audio/flac", "flac"),
        ("wav", "audio/wav", "pcm_s16le"),
    ],
)
def test_openais_formats(sdk, expected, kind, media_type, codec, stream):
    answer = create(sdk, response_format=kind, extra={"stream": stream})
    assert answer.response.headers["content-type"] == media_type
    assert ("content-length" in answer.response.headers) != stream
    samples, rate, found = decoded(answer.content, kind)
    assert found == codec
    if kind in ("flac", "wav"):
        assert snr(samples, expected) > SAME
    else:
        assert likeness(low_band(samples, rate), low_band(expected, 24000)) > 0.9


@pytest.mark.parametrize("kind", ["flac", "wav", "mp3", "opus"])
def test_soundfile_opens_the_answer_to_a_plain_call(sdk, expected, kind):
    samples, rate = soundfile.read(io.BytesIO(create(sdk, response_format=kind).content))
    if kind in ("flac", "wav"):
        assert snr(samples, expected) > SAME
    else:
        assert len(samples) / rate == pytest.approx(len(expected) / 24000, abs=0.1)


def test_a_streamed_wav_has_no_length(sdk, expected):
    request = {"model": "gpt-4o-mini-tts", "voice": "alloy", "input": TEXT, "instructions": "Cheerfully."}
    speech = sdk.audio.speech.with_streaming_response
    with speech.create(**request, response_format="wav", extra_body=FIXED) as answer:
        data = b"".join(answer.iter_bytes())
    assert data[4:8] == data[40:44] == b"\xff" * 4
    assert snr(pcm(data[44:]), expected) > SAME


def test_server_sent_events(sdk, expected):
    answer = create(sdk, stream_format="sse")
    assert answer.response.headers["content-type"].startswith("text/event-stream")
    *deltas, done = openai.Stream(cast_to=object, response=answer.response, client=sdk)
    assert {delta["type"] for delta in deltas} == {"speech.audio.delta"}
    assert snr(pcm(b"".join(base64.b64decode(delta["audio"]) for delta in deltas)), expected) > SAME
    usage = {"input_tokens": len(TEXT), "output_tokens": 12, "total_tokens": len(TEXT) + 12}
    assert done == {"type": "speech.audio.done", "usage": usage}


def test_a_chosen_rate_and_mulaw(sdk, expected):
    wide = pcm(create(sdk, extra={"sample_rate": 44100}).content)
    assert snr(wide, soxr.resample(expected, 24000, 44100)) > SAME
    narrow = decoded(create(sdk, response_format="mulaw").content, "mulaw")[0]
    assert snr(narrow, soxr.resample(expected, 24000, 8000)) > 25


def test_models(sdk):
    assert {"xtts", "tts-1", "tts-1-hd", "gpt-4o-mini-tts"} == {model.id for model in sdk.models.list()}
    assert sdk.models.retrieve("tts-1").id == "tts-1"
    with pytest.raises(openai.NotFoundError):
        sdk.models.retrieve("whisper-1")


def test_mimo_says_how_to_turn_it_on(sdk):
    for call in (
        lambda: create(sdk, model="mimo"),
        lambda: sdk.models.retrieve("mimo"),
        lambda: sdk.audio.transcriptions.create(model="mimo", file=recording()),
    ):
        with pytest.raises(openai.NotFoundError, match="--families xtts,mimo"):
            call()


def test_openais_names_take_the_built_in_voices_in_turn(sdk, client, built_in):
    second = client.speak(TEXT, voice=built_in[1], speed=2, **FIXED).samples
    for voice in ("ash", "coral", {"id": built_in[1]}):
        assert snr(pcm(create(sdk, voice, speed=2).content), second) > SAME


@pytest.mark.parametrize("name", ["nova", "Zoë <b>?#%41"])
def test_a_voice_is_added_used_and_removed(sdk, web, client, name):
    added = sdk.audio.voices.create(name=name, audio_sample=("a.wav", recording()), consent="unused")
    try:
        assert added.id == name
        assert name in web.get(VOICES).json()["voices"]
        cloned = client.speak(TEXT, voice=recording(), **FIXED).samples
        assert snr(pcm(create(sdk, {"id": added.id}).content), cloned) > SAME
        again = {"files": {"audio_sample": recording()}}
        assert web.post(VOICES, data={"name": name}, **again).status_code == 400
        assert web.post(VOICES, data={"name": name, "replace": "true"}, **again).status_code == 200
    finally:
        removed = web.delete(f"{VOICES}/{urllib.parse.quote(name)}")
    assert removed.json()["deleted"]
    assert name not in web.get("/speakers_list").json()


def test_vllm_omnis_fields(sdk, client):
    audio = create(sdk, extra={"ref_audio": f"data:audio/wav;base64,{REFERENCE}", "language": "English"})
    assert snr(pcm(audio.content), client.speak(TEXT, voice=recording(), **FIXED).samples) > SAME


@pytest.mark.parametrize("sample", [True, False])
def test_auralis_fields(web, client, sample):
    files = [recording(2.5), recording(pitch=220, kind="FLAC")]
    same = FIXED | {
        "gpt_cond_len": 3,
        "gpt_cond_chunk_len": 1,
        "top_p": 0.6,
        "top_k": 9,
        "repetition_penalty": 2,
    }
    body = {"model": "xttsv2", "input": TEXT, "voice": [base64.b64encode(file).decode() for file in files]}
    body |= {"enhance_speech": True, "max_ref_length": 2, "length_penalty": 1.0, "do_sample": sample}
    answer = web.post(SPEECH, json=body | same | {"temperature": 1.5, "response_format": "wav"})
    ours = {"max_ref_len": 2, "trim_silence": True, "level_loudness": True, "temperature": 1.5 * sample}
    expected = client.speak(TEXT, voice=files, **same, **ours).samples
    with wave.open(io.BytesIO(answer.content)) as file:
        assert file.getnframes() == len(expected)
        assert snr(pcm(file.readframes(len(expected))), expected) > SAME


@pytest.mark.parametrize("stream_format", ["audio", "sse"])
@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"voice": "nobody"}, 404, "'nobody' does not exist"),
        ({"voice": 7}, 400, "voice: send a name"),
        ({"voice": ["not base64!"]}, 400, "voice: send audio in base64"),
        ({"voice": ["AAAA"]}, 400, "not audio"),
        ({"voice": []}, 400, "1 to 32 files"),
        ({"voice": ["AAAA"] * 33}, 400, "voice: send 1 to 32 files"),
        ({"input": None}, 400, "input: "),
        ({"input": ""}, 400, "text"),
        ({"input": "\ud800"}, 400, "UTF-8"),
        ({"input": "a" * 1_000_001}, 413, "1,000,000"),
        ({"speed": 5}, 400, "speed"),
        ({"speed": float("nan")}, 400, "speed"),
        ({"seed": 2**70}, 400, "seed"),
        ({"language": "Klingon"}, 400, "not supported"),
        ({"response_format": "ogg"}, 400, "response_format: "),
        ({"sample_rate": 7}, 400, "8000, 11025"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_bad_request_gets_its_status_and_cause(web, fields, status, cause, stream_format):
    body = json.dumps({"input": TEXT, "language": "en", "stream_format": stream_format} | fields)
    answer = web.post(SPEECH, content=body, headers={"Content-Type": "application/json"})
    assert answer.status_code == status
    assert set(answer.json()["error"]) == {"message", "type", "param", "code"}
    assert cause in answer.json()["error"]["message"]


@pytest.mark.parametrize("path", [SPEECH, VOICES, "/tts", "/tts_stream", "/tts_to_audio/", "/clone_speaker"])
def test_a_body_of_the_wrong_kind(web, path):
    for kind in ("application/json", "text/plain", "multipart/form-data; boundary=x"):
        for body in (b"", b"{", b"[]", b"\xff\xfe\xfd", b"[" * 100_000):
            answer = web.post(path, content=body, headers={"Content-Type": kind})
            assert (answer.status_code, answer.json()["error"]["type"]) == (400, "invalid_request_error")


def test_openais_client_raises_its_own_errors(sdk):
    with pytest.raises(openai.BadRequestError) as caught:
        create(sdk, response_format="ogg")
    assert caught.value.param == "response_format"


def test_no_field_reads_a_path_or_fetches_a_url(web, tmp_path):
    (path := tmp_path / "voice.wav").write_bytes(recording())
    with socket.create_server(("127.0.0.1", 0)) as bait:
        for place in (str(path), path.as_uri(), f"http://127.0.0.1:{bait.getsockname()[1]}/voice.wav"):
            answers = [
                web.post(SPEECH, json={"input": TEXT} | fields)
                for fields in ({"voice": place}, {"voice": [place]}, {"ref_audio": place})
            ]
            query = {"text": TEXT, "speaker_wav": place}
            answers += [web.post("/tts_to_audio/", json=query), web.get("/tts_stream", params=query)]
            answers += [web.post(VOICES, data={"name": "x", "audio_sample": place})]
            assert [answer.status_code for answer in answers] == [404, 400, 400, 404, 404, 400]
        bait.setblocking(False)
        with pytest.raises(BlockingIOError):
            bait.accept()


def test_coquis_streaming_server(web, client):
    voice = web.post("/clone_speaker", files={"wav_file": recording()}).json()
    assert np.array_equal(voice["gpt_cond_latent"], client.clone(recording()).gpt_cond_latent)
    expected, body = client.speak(TEXT, voice=recording(), **FIXED).samples, voice | FIXED | {"text": TEXT}

    data = web.post("/tts_stream", json=body | {"stream_chunk_size": "20"}).content
    assert (data[:4], struct.unpack("<I", data[40:44])) == (b"RIFF", (0,))
    assert snr(pcm(data[44:]), expected) > SAME
    bare = web.post("/tts_stream", json=body | {"stream_chunk_size": 20, "add_wav_header": False})
    assert snr(pcm(bare.content), expected) > SAME
    samples, rate = soundfile.read(io.BytesIO(base64.b64decode(web.post("/tts", json=body).json())))
    assert rate == 24000
    assert snr(samples, expected) > SAME

    for latent in (
        [],
        [[1.0], [1.0, 2.0]],
        [[1.0]],
        [[1e300] * len(row) for row in voice["gpt_cond_latent"]],
    ):
        answer = web.post("/tts_stream", json=body | {"gpt_cond_latent": latent})
        assert answer.status_code == 400
        assert "gpt_cond_latent" in answer.json()["error"]["message"]


def test_coquis_lists(web, client, built_in):
    languages = web.get("/languages").json()
    assert len(languages) == 17
    assert {"en", "zh-cn"} < set(languages)
    second = web.get("/studio_speakers").json()[built_in[1]]
    assert np.array_equal(second["speaker_embedding"], client.clone(built_in[1]).speaker_embedding)


def test_xtts_api_server(web, client, built_in):
    name = built_in[1]
    assert {"name": name, "voice_id": name, "preview_url": ""} in web.get("/speakers").json()
    expected = client.speak(TEXT, voice=name, **FIXED).samples
    for speaker, slash in ((name, "/"), (f"{name}.wav", "")):
        fields = FIXED | {"text": TEXT, "speaker_wav": speaker}
        whole = web.post(f"/tts_to_audio{slash}", json=fields)
        assert snr(soundfile.read(io.BytesIO(whole.content))[0], expected) > SAME
        assert snr(decoded(web.get(f"/tts_stream{slash}", params=fields).content, "wav")[0], expected) > SAME


def test_the_websocket_speaks_before_the_text_ends_and_then_again(gateway, client):
    pieces = ["Here is the first sent", "ence of two. And", " here is the second."]
    expected = joined(client.stream(pieces, **FIXED))
    with connect(gateway.socket_url, proxy=None) as websocket:
        for rate in (24000, 16000):
            tell(websocket, "session.config", response_format="pcm", sample_rate=rate, **FIXED)
            for piece in pieces[:2]:
                tell(websocket, "input.text", text=piece)
            start = json.loads(websocket.recv(120))
            assert (start["type"], start["format"], start["sample_rate"]) == ("audio.start", "pcm", rate)
            audio = websocket.recv(120)
            tell(websocket, "input.text", text=pieces[2])
            tell(websocket, "input.done")
            while isinstance(message := websocket.recv(120), bytes):
                audio += message
            done = json.loads(message)
            assert (done["type"], done["total_bytes"]) == ("audio.done", len(audio))
            assert json.loads(websocket.recv(120))["type"] == "session.done"
            assert snr(pcm(audio), soxr.resample(expected, 24000, rate)) > SAME
        tell(websocket, "session.close")
        assert list(websocket) == []
    assert websocket.close_code == 1000
