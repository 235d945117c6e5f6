"""Triton's own ways to call a model: JSON on /generate, request parameters and timeouts."""

import base64
import io
import queue
import socket

import httpx
import numpy as np
import pytest
import soundfile
import soxr
import tritonclient.grpc as triton_grpc
from google.protobuf import json_format
from tritonclient.utils import InferenceServerException

from support import as_tensor, copy_of, eventually, idle, infer, paused, recording, snr, stubs
from support.bart import article
from support.gateway import FIXED, TEXT, decoded, likeness, pcm
from support.raw_calls import generate, generate_stream, streamed, tensors_of
from tritone.families.base import shipped_repository
from tritone.server import compat, configs

SAME = 50  # dB: what 16 bits leave of this model's quiet audio
LONG = {"text": "One. <break time='1s'/> Two.", "seed": 1, "min_tokens": 30, "max_tokens": 30}
URL = "data:audio/wav;base64," + base64.b64encode(recording()).decode()


@pytest.fixture(scope="module")
def expected(client):
    return client.speak(TEXT, **FIXED).samples


def file_of(answers):
    assert not any("audio" in answer for answer in answers)
    return b"".join(base64.b64decode(answer["audio_base64"], validate=True) for answer in answers)


def low_band(samples, rate):
    """Random weights make hiss, the top of which a lossy codec drops."""
    return soxr.resample(samples, rate, 6000)


@pytest.mark.parametrize("kind", ["wav", "flac", "pcm", "mp3", "opus", "aac", "mulaw"])
def test_every_format_whole_and_streamed(server, expected, kind):
    request = FIXED | {"text": TEXT, "response_format": kind}
    whole, chunks = generate(server, "xtts", **request), generate_stream(server, "xtts_stream", **request)
    assert whole["segment_text"] == TEXT
    assert {each["sample_rate"] for each in (whole, *chunks)} == {8000 if kind == "mulaw" else 24000}
    for file in (file_of([whole]), file_of(chunks)):
        samples, rate = (pcm(file), 24000) if kind == "pcm" else decoded(file, kind)[:2]
        if kind in ("wav", "flac", "pcm"):
            assert snr(samples, expected) > SAME
        else:
            lead = 1024 * (kind == "aac") + 1105 * (kind == "mp3" and file != file_of([whole]))
            assert likeness(low_band(samples[lead:], rate), low_band(expected, 24000)) > 0.9
    if kind in ("wav", "flac"):
        assert soundfile.info(io.BytesIO(file_of([whole]))).frames == len(expected)


def test_one_file_runs_through_a_streams_responses(server, client):
    chunks = generate_stream(server, "xtts_stream", **LONG, response_format="flac")
    assert sum(bool(chunk["audio_base64"]) for chunk in chunks) > 1
    assert snr(decoded(file_of(chunks), "flac")[0], client.speak(**LONG).samples) > SAME


def test_text_in_pieces_with_a_format_a_data_url_and_parameters(server, client):
    """The second piece must not overtake the first while its recording is decoded."""
    options = {"seed": 1, "min_tokens": 12, "max_tokens": 12}
    voice = recording(20)
    first = {"text": "Good ", "reference_audio": b"data:;base64," + base64.b64encode(voice)}
    parameters = options | {"response_format": "flac"}
    answers = queue.Queue()
    with triton_grpc.InferenceServerClient(server.address.grpc_url) as caller:
        caller.start_stream(lambda result, error: answers.put(error or result))
        for number, piece in enumerate([first, {"text": "morning."}]):
            flags = {"sequence_id": 77, "sequence_start": not number, "sequence_end": bool(number)}
            caller.async_stream_infer("xtts_live", tensors_of(piece), parameters=parameters, **flags)
        caller.stop_stream()
    parts = [answer.as_numpy("audio_base64") for answer in answers.queue]
    file = b"".join(base64.b64decode(part[0]) for part in parts if part is not None)
    assert snr(decoded(file, "flac")[0], client.speak("Good morning.", voice=voice, **options).samples) > SAME


def test_mimo_takes_and_gives_json(mimo_server, client):
    options = {"seed": 1, "min_tokens": 6, "max_tokens": 6, "think": False}
    request = options | {"text": "Hello.", "reference_audio": URL, "response_format": "wav"}
    expected = client.speak("Hello.", model="mimo", voice=recording(), **options)
    assert snr(pcm(file_of([generate(mimo_server, "mimo", **request)])[44:]), pcm(expected.pcm16())) > 40
    assert len(file_of(generate_stream(mimo_server, "mimo_stream", **request))) == len(expected.wav())
    heard = generate(
        mimo_server, "mimo", task="transcribe", input_audio=URL, response_format="mp3", max_tokens=4
    )
    assert heard["reply_text"] == client.transcribe(recording(), max_tokens=4).text
    assert heard["audio_base64"] == ""


def test_mimo_speaks_for_another_runtimes_client(mimo_server, client):
    config = compat.configuration("f5_tts", configs.read(shipped_repository() / "mimo"))
    written = json_format.MessageToDict(config, preserving_proto_field_name=True)
    changes = {key: written[key] for key in ("input", "output", "max_batch_size")}
    file, options = recording(rate=16000), {"seed": 1, "min_tokens": 6, "max_tokens": 6, "think": False}
    samples = soundfile.read(io.BytesIO(file), dtype="int16")[0] / np.float32(32767)
    inputs = options | {"target_text": "Hello.", "reference_wav": samples}
    with copy_of(mimo_server, "mimo", "theirs", parameters={"compat_for": "mimo"}, **changes) as name:
        answer = infer(mimo_server, name, **{key: as_tensor(key, inputs[key])[None] for key in inputs})
    assert (
        snr(answer["waveform"][0], client.speak("Hello.", model="mimo", voice=file, **options).samples) > 40
    )


def test_a_briefing_as_a_file(bart_server):
    request = FIXED | {"text": article(0), "max_new_tokens": 12}
    plain = generate_stream(bart_server, "briefing", **request)
    encoded = generate_stream(bart_server, "briefing", **request, response_format="flac")
    assert "".join(each["summary"] for each in encoded) == "".join(each["summary"] for each in plain)
    assert snr(decoded(file_of(encoded), "flac")[0], np.hstack([each["audio"] for each in plain])) > SAME


@pytest.mark.parametrize(
    ("inputs", "outputs", "cause"),
    [
        ({"response_format": "ogg"}, [], "'ogg' is unknown; use mp3, opus"),
        ({"response_format": "wav"}, ["audio"], "ask for the output audio_base64"),
        ({}, ["audio_base64"], "needs response_format"),
        ({"reference_audio": [URL, URL[:-2] + "*"]}, [], r"reference_audio\[1\] is a data URL whose base64"),
    ],
)
def test_mistakes_are_named(server, inputs, outputs, cause):
    with pytest.raises(InferenceServerException, match=f"invalid argument: .*{cause}"):
        infer(server, "xtts", outputs, text=TEXT, **inputs)


@pytest.mark.parametrize("model", ["xtts", "xtts_ensemble"])
def test_a_data_url_clones_as_its_file_does(server, client, model):
    files = [recording(), recording(pitch=220, kind="FLAC")]
    urls = [f"data:audio/*;base64,{base64.b64encode(file).decode()}" for file in files]
    audio = np.array(generate(server, model, text=TEXT, reference_audio=urls, **FIXED)["audio"])
    assert snr(audio, client.speak(TEXT, voice=files, **FIXED).samples) > 60


def test_a_data_url_enrols_a_voice(server, client):
    generate(server, "xtts_voices", action="add", name="by-url", reference_audio=URL)
    try:
        stored, direct = (client.speak(TEXT, voice=voice, **FIXED) for voice in ("by-url", recording()))
        assert snr(stored.samples, direct.samples) > 60
    finally:
        client.remove_voice("by-url")


def test_no_other_url_and_no_path_is_opened(server, tmp_path):
    (path := tmp_path / "me.wav").write_bytes(recording())
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for place in (f"http://127.0.0.1:{listener.getsockname()[1]}/me.wav", path.as_uri(), str(path)):
            with pytest.raises(httpx.HTTPError, match="no path or URL is opened"):
                generate(server, "xtts", text=TEXT, reference_audio=place)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def http_infer(server, model, parameters):
    body = {"inputs": [{"name": "text", "datatype": "BYTES", "shape": [1], "data": [TEXT]}]}
    url = f"http://127.0.0.1:{server.address.http}/v2/models/{model}/infer"
    return httpx.post(url, json=body | {"parameters": parameters}, timeout=120, trust_env=False)


@pytest.mark.parametrize("model", ["xtts", "xtts_ensemble"])
def test_parameters_stand_for_inputs(server, client, model):
    options = FIXED | {"voice": "noise-2", "speed": 1.5, "temperature": 0.3}
    answer = http_infer(server, model, options | {"session": "theirs", "timeout": 120_000_000, "priority": 2})
    [audio] = (each["data"] for each in answer.json()["outputs"] if each["name"] == "audio")
    assert snr(np.array(audio), client.speak(TEXT, **options).samples) > 60
    for parameters, cause in [({"seed": "x"}, "parameter seed must be"), ({"language": "tlh"}, "'tlh'")]:
        refusal = http_infer(server, model, parameters)
        assert refusal.status_code == 400 and cause in refusal.text


def test_generate_passes_priority_on(server):
    with pytest.raises(httpx.HTTPError, match="priority must be"):
        generate(server, "xtts", text=TEXT, parameters={"priority": 1001})


def test_a_timeout_ends_a_request_that_would_wait(server, client, expected):
    cause, inputs = "unavailable: the request's timeout of 200,000 microseconds", FIXED | {"text": TEXT}
    with paused(stubs(server, "xtts_vocoder")):
        answer = http_infer(server, "xtts", FIXED | {"timeout": 200_000})
        assert answer.status_code == 503 and cause in answer.text
        with pytest.raises(httpx.HTTPError, match=cause):
            generate(server, "xtts", **inputs, parameters={"timeout": 200_000})
        with pytest.raises(InferenceServerException, match=cause):
            streamed(server, "xtts_stream", inputs, timeout=200_000)
    eventually(lambda: idle(server))
    assert snr(client.speak(TEXT, **FIXED).samples, expected) > 60
