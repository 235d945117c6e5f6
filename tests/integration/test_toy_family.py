"""A family that Tritone knows only by an entry point speaks through every door."""

import json
import site
import subprocess
import venv

import httpx
import numpy as np
import pytest
import soundfile
from websockets.sync.client import connect

from support import ROOT, infer, joined, metric
from support.gateway import SPEECH, pcm
from support.serve import health, loaded, serve
from tritone.server import configs
from tritone_client import Client, InvalidArgument, NotFound

TEXT, RATE = "Three extraordinarily plain words", 16000
MODELS = {"toy_tts", "toy_tts_stream", "toy_tts_live", "toy_tts_lm"}


def tones(hertz, text=TEXT):
    return np.concatenate(
        [np.sin(2 * np.pi * hertz * np.arange(800 * len(w)) / RATE) / 2 for w in text.split()]
    )


def same(actual, expected):
    return actual.shape == expected.shape and np.abs(actual - expected).max() < 1e-3


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """This environment, with the toy's package installed as well."""
    venv.create(folder := tmp_path_factory.mktemp("toy"), symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    lines = [f"import site; site.addsitedir({each!r})" for each in site.getsitepackages()]
    (packages / "toy.pth").write_text("\n".join([*lines, str(ROOT / "tests/support/toy")]))
    return folder / "bin/python"


@pytest.fixture(scope="module")
def tritone(python):
    return lambda *words: subprocess.run([python, "-m", "tritone", *words], capture_output=True, text=True)


@pytest.fixture(scope="module")
def toy(python):
    with serve("--families=toy_tts", python=python) as server:
        yield server


def test_triton(toy):
    assert (loaded(toy), health(toy)) == (MODELS, 200)
    outputs = infer(toy, "toy_tts", text=TEXT, voice="high")
    assert same(outputs["audio"], tones(500))
    assert outputs["segment_times"].tolist() == [[0, 0.25], [0.25, 1], [1, 1.25], [1.25, 1.5]]
    assert infer(toy, "toy_tts_lm", letters=3)["tokens"].tolist() == [2, 1, 0]


def test_the_client(toy):
    with Client(toy.address.grpc_url, timeout=60) as client:
        assert same(client.speak(TEXT, model="toy_tts", octave=1).samples, tones(400))
        chunks = list(client.stream(TEXT, model="toy_tts"))
        assert len(chunks) >= 4 and same(joined(chunks), tones(200))
        assert same(joined(client.stream(iter(TEXT), model="toy_tts", voice="high")), tones(500))
        with pytest.raises(NotFound, match="voice 'ada'"):
            client.speak(TEXT, model="toy_tts", voice="ada")
        with pytest.raises(InvalidArgument, match="no input 'speed'"):
            client.speak(TEXT, model="toy_tts", speed=2)


def test_the_command(toy, tritone, tmp_path):
    url, file = f"--url={toy.address.grpc_url}", tmp_path / "a.wav"
    spoken = tritone("speak", TEXT, "--model=toy_tts", url, "--voice=high", "--octave=2", f"-o{file}")
    assert spoken.returncode == 0, spoken.stderr
    assert same(soundfile.read(file)[0], tones(2000))
    assert "--octave needs --model toy_tts" in tritone("speak", TEXT, url, "--octave=2", f"-o{file}").stderr
    assert (
        "does not clone" in tritone("speak", TEXT, "--model=toy_tts", f"--voice={file}", f"-o{file}").stderr
    )
    flags = "--seconds=0.3", "--warmup=1e-6", f"--json={tmp_path / 'figures'}"
    assert tritone("bench", "--model=toy_tts", url, *flags).returncode == 0
    assert json.loads((tmp_path / "figures").read_bytes())["requests"] > 0
    assert metric(toy, "audio_seconds_total") > 0


def test_the_gateway(toy):
    fields = {"voice": "high", "octave": 1, "response_format": "pcm", "sample_rate": RATE}
    with httpx.Client(base_url=toy.api, timeout=60, trust_env=False) as web:
        assert [model["id"] for model in web.get("/v1/models").json()["data"]] == ["toy_tts"]
        answer = web.post(SPEECH, json={"model": "toy_tts", "input": TEXT, "speed": 1, **fields})
    assert same(pcm(answer.content), tones(1000))
    with connect(f"{toy.api.replace('http', 'ws')}{SPEECH}/stream", proxy=None) as socket:
        texts = [{"type": "input.text", "text": piece} for piece in (TEXT[:9], TEXT[9:])]
        for message in ({"type": "session.config", **fields}, *texts, {"type": "input.done"}):
            socket.send(json.dumps(message))
        socket.send(json.dumps({"type": "session.close"}))
        assert same(pcm(b"".join(each for each in socket if isinstance(each, bytes))), tones(1000))


def test_a_name_with_an_underscore_is_off_unless_it_is_chosen(tritone, tmp_path):
    assert not MODELS & set(tritone("export", tmp_path / "default").stdout.split())
    exported = tritone("export", tmp_path / "toy", "--families=toy_tts", "--toy-model=/voices.json")
    assert set(exported.stdout.split()) == MODELS
    assert configs.read(tmp_path / "toy/toy_tts_lm").parameters["toy_model"].string_value == "/voices.json"


@pytest.mark.long
def test_a_private_server(tritone, tmp_path):
    spoken = tritone("speak", TEXT, "--model=toy_tts", f"-o{tmp_path / 'a.wav'}")
    assert spoken.returncode == 0, spoken.stderr
    assert same(soundfile.read(tmp_path / "a.wav")[0], tones(200))
