"""The release's client, command and gateway against today's server, and what they stored in today's hands."""

import base64
import json
import shutil

import httpx
import numpy as np
import pytest
import soundfile
from websockets.sync.client import connect

from support import ROOT, recording, snr
from support.gateway import FIXED, SPEECH, TEXT, VOICES, gateway_to, pcm
from support.release import python
from tritone.cli import main

SAME = 50  # dB
BOOK = "Chapter 1\n\nIt began.\n\nChapter 2\n\nIt ended."

# The release's command, with a disk that fills up once every part is spoken.
INTERRUPTED = """
import sys
from tritone_client.cli import main
from tritone_client.narration import output

def fail(spoken, *_):
    list(spoken)
    raise OSError("the disk is full")

output.write = fail
assert main(sys.argv[1:]) == 1
"""
STORE_A_VOICE = """
import sys
import numpy as np
from tritone.voices.record import Record
from tritone.voices.store import Store

Store().add(Record("Zoë of old", sys.argv[1], dict(np.load(sys.argv[2]))))
"""
ROUTES = """
import json
from tritone.server.gateway import app, service, settings

served = app.create(service.Service(None, settings.Settings("", families=("xtts", "mimo"))))
paths = served.openapi()["paths"]
print(json.dumps([f"{verb.upper()} {path}" for path in paths for verb in paths[path]]))
"""


@pytest.fixture
def voice_file(tmp_path):
    (path := tmp_path / "me.wav").write_bytes(recording())
    return path


def test_a_program_gets_the_same_from_either_client(release, bart_server, mimo_server, server, voice_file):
    program = ROOT / "tests/support/released_program.py", server.address.grpc_url, voice_file
    then, now = json.loads(release.python(*program)), json.loads(python(*program))
    assert then["texts"] == now["texts"] and all(then["texts"].values())
    for name, before in then["audio"].items():
        after = now["audio"][name]
        assert before["samples"] and snr(np.array(after["samples"]), np.array(before["samples"])) > SAME, name
        assert (before["segments"], before["rate"]) == (after["segments"], after["rate"]), name
    for name, kinds in then["refusals"].items():
        assert set(kinds) <= set(now["refusals"][name]), name


def test_a_voice_that_the_release_stored_speaks(release, client, voices_folder, tmp_path):
    voice = client.clone(recording(pitch=170))
    arrays = tmp_path / "voice.npz"
    np.savez(arrays, gpt_cond_latent=voice.gpt_cond_latent, speaker_embedding=voice.speaker_embedding)
    release.python("-c", STORE_A_VOICE, voice.checkpoint, arrays, TRITONE_VOICES=str(voices_folder))
    try:
        by_name, direct = (client.speak(TEXT, voice=each, **FIXED) for each in ("Zoë of old", voice))
        assert snr(by_name.samples, direct.samples) > SAME
    finally:
        client.remove_voice("Zoë of old")


@pytest.mark.parametrize(
    "flags",
    [
        ["--voice=noise-2", "--speed=1.5", "--language=en"],
        ["--voice=me.wav", "--trim-silence"],
        ["--model=mimo", "--no-think"],
        ["--model=mimo", "--no-think", "--voice=me.wav", "--instruction=Slowly"],
    ],
    ids=" ".join,
)
def test_a_narration_that_the_release_began_is_resumed(
    release, mimo_server, server, voice_file, flags, monkeypatch, capsys
):
    monkeypatch.chdir(voice_file.parent)
    command = ["speak", BOOK, f"--url={server.address.grpc_url}", "-obook.wav", "--seed=4", *flags]
    release.python("-c", INTERRUPTED, *command)
    parts = shutil.copytree("book.wav.parts", voice_file.with_name("kept"))
    assert main(command) == 0
    assert "Resuming: 2 of 2 parts" in capsys.readouterr().err
    written = soundfile.read("book.wav", dtype="int16")[0].tobytes()
    stored = [part.read_bytes().partition(b"\n")[2] for part in parts.glob("*.speech")]
    assert sum(bool(samples) and samples in written for samples in stored) >= 2


def requests(voice):
    """One good request for each route, in an order that leaves the voice store as it was."""
    speech = {"text": TEXT, **FIXED}
    latents = speech | {
        name: getattr(voice, name).tolist() for name in ("gpt_cond_latent", "speaker_embedding")
    }
    named, sample = speech | {"speaker_wav": "noise-2.wav"}, recording()
    upload = {"files": {"file": sample}, "data": {"seed": 1, "max_tokens": 12}}
    return {
        f"POST {SPEECH}": {"json": {"input": TEXT, "voice": "nova", "response_format": "pcm", **FIXED}},
        "POST /v1/audio/transcriptions": upload,
        f"POST {VOICES}": {"files": {"audio_sample": sample}, "data": {"name": "mimo"}},
        f"GET {VOICES}": {},
        f"DELETE {VOICES}/{{name}}": {},
        "POST /clone_speaker": {"files": {"wav_file": sample}},
        "POST /tts": {"json": latents},
        "POST /tts_stream": {"json": latents},
        **{f"POST /tts_to_audio{end}": {"json": named} for end in ("", "/")},
        **{f"GET /tts_stream{end}": {"params": named} for end in ("", "/")},
        **{f"GET {path}": {} for path in ("/v1/models", "/v1/models/{name}", "/health", "/languages")},
        **{f"GET {path}": {} for path in ("/speakers", "/speakers_list", "/studio_speakers")},
        **{f"GET {path}": {} for path in ("/", "/page.js", "/page.css")},
    }


def answers(gateway, routes):
    found = {}
    with httpx.Client(base_url=gateway.url, timeout=120, trust_env=False) as web:
        for route, request in routes.items():
            verb, path = route.format(name="mimo").split()
            answer = web.request(verb, path, **request)
            assert answer.status_code == 200, (route, answer.text)
            kind, body = answer.headers["content-type"], None
            if route == "POST /tts":
                body = pcm(base64.b64decode(answer.json()))
            elif kind.startswith("audio/"):
                body = pcm(answer.content)
            elif kind == "application/json":
                body = answer.json()
            found[route] = kind, body
    with connect(gateway.socket_url, proxy=None) as socket:
        config = {"type": "session.config", "response_format": "pcm", **FIXED}
        for message in (config, {"type": "input.text", "text": TEXT}, {"type": "input.done"}):
            socket.send(json.dumps(message))
        socket.send(json.dumps({"type": "session.close"}))
        messages = list(socket)
    kinds = [json.loads(each)["type"] for each in messages if isinstance(each, str)]
    return found | {"socket": (kinds, pcm(b"".join(each for each in messages if isinstance(each, bytes))))}


def test_every_route_answers_as_it_did(release, mimo_server, client):
    routes, start = requests(client.clone("noise-1")), (mimo_server.address.grpc_url, "--families=xtts,mimo")
    assert set(json.loads(release.python("-c", ROUTES))) == routes.keys()
    with gateway_to(*start, variables=release.variables) as old, gateway_to(*start) as new:
        then, now = answers(old, routes), answers(new, routes)
    del then[f"POST {VOICES}"][1]["created_at"]
    for route, (kind, before) in then.items():
        assert now[route][0] == kind, route
        after = now[route][1]
        if isinstance(before, np.ndarray):
            assert snr(after, before) > SAME, route
        elif isinstance(before, dict):
            assert {name: after[name] for name in before} == before, route
        else:
            assert after == before, route
