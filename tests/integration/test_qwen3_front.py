"""The gateway and the command reach Qwen3-TTS, with no other family on, and give what Triton gives."""

import base64
import io
import json
import re
import shutil

import numpy as np
import pytest
import soundfile
from huggingface_hub.utils import filter_repo_objects
from websockets.sync.client import connect

from support import as_tensor, infer, recording, serving, snr
from support import qwen3_server as support
from support.gateway import SPEECH, VOICES, gateway_to, pcm, tell
from support.serve import QWEN3, health, loaded, serve
from tritone.cli import main
from tritone.cli.narration import parts, plain, speaker
from tritone.families.qwen3 import settings
from tritone.families.qwen3.spec import FAMILY
from tritone.voices.store import Store
from tritone_client import Client

TEXT, SAID, VOICE = "Voilà, a test.", "Ça va.", recording(0.5, 200)
FIXED = {"seed": 1, "min_tokens": 3, "max_tokens": 3, "language": "en"}
FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in FIXED.items()]
SAME = 50  # dB


@pytest.fixture(scope="module")
def url(qwen3_server):
    return qwen3_server.address.grpc_url


@pytest.fixture(scope="module")
def client(url):
    with Client(url, timeout=120) as client:
        yield client


@pytest.fixture(scope="module")
def gateway(url):
    with gateway_to(url, "--families=qwen3") as gateway:
        yield gateway


@pytest.fixture(scope="module")
def expected(client):
    """TEXT, in the voice of the recording with its transcript."""
    audio = client.speak(TEXT, model="qwen3", voice=VOICE, reference_text=SAID, **FIXED).samples
    assert snr(client.speak(TEXT, model="qwen3", voice=VOICE, **FIXED).samples, audio) < 20
    return audio


@pytest.fixture
def stored(web):
    fields = {"name": "Zoë", "ref_text": SAID}
    web.post(VOICES, data=fields, files={"audio_sample": VOICE}).raise_for_status()
    yield fields["name"]
    web.delete(f"{VOICES}/{fields['name']}").raise_for_status()


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "me.wav").write_bytes(VOICE)
    return tmp_path


def samples(file):
    return soundfile.read(io.BytesIO(file))[0]


def test_openais_clients_need_no_change(sdk, client, expected):
    def create(model, **extra):
        request = {"input": TEXT, "voice": "alloy", "response_format": "pcm"}
        return pcm(sdk.audio.speech.create(model=model, **request, extra_body=FIXED | extra).content)

    assert snr(create("tts-1"), client.speak(TEXT, model="qwen3", **FIXED).samples) > SAME
    sample = f"data:audio/wav;base64,{base64.b64encode(VOICE).decode()}"
    assert snr(create("qwen3", ref_audio=sample, ref_text=SAID), expected) > SAME
    assert {"qwen3", "tts-1"} < {model.id for model in sdk.models.list()}


def test_every_route_speaks_a_stored_voice(web, gateway, stored, expected):
    theirs = {"text": TEXT, "speaker_wav": stored, "speed": 1, **FIXED}
    elevenlabs = f"/v1/text-to-speech/{stored}/with-timestamps?output_format=pcm_24000"
    timed = web.post(elevenlabs, json={"text": TEXT, "model_id": "eleven_flash_v2_5", **FIXED}).json()
    assert "".join(timed["alignment"]["characters"]) == TEXT
    with connect(gateway.socket_url, proxy=None) as websocket:
        tell(websocket, "session.config", voice=stored, response_format="pcm", **FIXED)
        tell(websocket, "input.text", text=TEXT)
        tell(websocket, "input.done")
        assert json.loads(websocket.recv(120))["type"] == "audio.start"
        received = b""
        while isinstance(message := websocket.recv(120), bytes):
            received += message
    for audio in (
        pcm(base64.b64decode(timed["audio_base64"])),
        pcm(received),
        samples(web.post("/tts_to_audio/", json=theirs).content),
        pcm(web.get("/tts_stream", params=theirs).content[44:]),
    ):
        assert snr(audio, expected) > SAME
    assert stored in web.get(VOICES).json()["voices"] and stored in web.get("/speakers_list").json()


def test_the_gateway_describes_this_family(web):
    assert web.get("/v1/audio/languages").json()["languages"] == list(settings.LANGUAGES)
    assert len(web.get("/languages").json()) == len(settings.LANGUAGES)
    assert web.get("/health").status_code == web.get("/").status_code == 200
    for answer in (web.get("/studio_speakers"), web.post("/clone_speaker", files={"wav_file": VOICE})):
        assert answer.status_code == 404 and "XTTS's latents" in answer.text


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"voice": "ada"}, 404, "does not exist"),
        ({"instructions": "Slowly"}, 400, "takes no instruction"),
        ({"speed": 2}, 400, "speed"),
        ({"language": "pl"}, 400, "not supported"),
        ({"model": "xtts"}, 404, "--families"),
    ],
)
def test_a_bad_speech_request(web, fields, status, cause):
    answer = web.post(SPEECH, json={"input": TEXT, **fields})
    assert (answer.status_code, cause in answer.json()["error"]["message"]) == (status, True)


def test_the_command_clones_stores_and_captions(url, expected, here, capsys):
    def tritone(*words):
        assert main([*words, "--model=qwen3", f"--url={url}"]) == 0

    tritone(
        "speak", TEXT, "-oa.wav", "--voice=me.wav", f"--reference-text={SAID}", "--captions=a.srt", *FLAGS
    )
    tritone("voices", "add", "Ada", "me.wav", f"--reference-text={SAID}")
    tritone("speak", TEXT, "-ob.wav", "--voice=Ada", *FLAGS)
    tritone("voices", "list")
    tritone("voices", "remove", "Ada")
    assert all(snr(soundfile.read(name)[0], expected) > SAME for name in ("a.wav", "b.wav"))
    assert TEXT in (here / "a.srt").read_text("utf-8") and "Ada\tstored" in capsys.readouterr().out


def test_a_book_keeps_one_voice_or_says_that_it_cannot(url, client, here, capsys):
    book, command = "Chapter 1\n\nChapter 2", ["--model=qwen3", f"--url={url}", "-oa.wav", *FLAGS]
    assert main(["speak", book, *command]) == 0
    assert "no voice of its own" in capsys.readouterr().err
    assert main(["speak", book, "--voice=me.wav", f"--reference-text={SAID}", *command]) == 0
    assert "no voice of its own" not in capsys.readouterr().err
    options = FIXED | {"seed": 1 ^ 1, "voice": VOICE, "reference_text": SAID}  # the second part's seed
    last = client.speak(parts.split(plain.read(book))[1].text, model="qwen3", **options).samples
    assert snr(soundfile.read("a.wav")[0][-len(last) :], last) > SAME


def test_a_narration_does_not_resume_once_its_voice_has_another_transcript(client):
    def identity(said):
        client.add_voice("Bo", VOICE, model="qwen3_voices", replace=True, reference_text=said)
        return speaker.computed(client, "qwen3", "Bo", {}).identity

    assert identity(SAID) == identity(SAID) != identity("Other words.")
    client.remove_voice("Bo", model="qwen3_voices")


def test_a_hub_id_brings_every_file_of_the_checkpoint(qwen3_folder, tmp_path, monkeypatch):
    files = [path.relative_to(qwen3_folder) for path in qwen3_folder.rglob("*") if path.is_file()]

    def download(name, allow_patterns, **_):
        assert name == "Qwen/Qwen3-TTS-12Hz-1.7B-Base"
        for file in filter_repo_objects(files, allow_patterns=allow_patterns, key=str):
            (tmp_path / file).parent.mkdir(exist_ok=True)
            shutil.copy(qwen3_folder / file, tmp_path / file)
        return tmp_path

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    assert FAMILY.checkpoints[0].fetch(None) == str(tmp_path)
    assert len(files) > 5 and [file for file in files if not (tmp_path / file).exists()] == []


def test_bench(url, tmp_path):
    flags = ["--max-tokens=2", "--seconds=0.3", "--warmup=1e-6", f"--json={tmp_path / 'out.json'}"]
    assert main(["bench", "--model=qwen3", f"--url={url}", *flags]) == 0
    figures = json.loads((tmp_path / "out.json").read_bytes())
    assert figures["target"] == "qwen3_stream" and figures["requests"] > 0


@pytest.mark.long
@pytest.mark.parametrize("target", sorted(QWEN3 - {"qwen3_live", "qwen3_voices"}))
def test_perf_analyzer(url, here, capfd, target):
    (here / "texts.txt").write_text("Hi.", encoding="utf-8")
    flags = [
        f"--url={url}",
        f"--target={target}",
        "-ftexts.txt",
        "--voice=me.wav",
        "--tokens-per-character=1",
    ]
    assert main(["perf-analyzer", *flags, "--", "--request-count=3"]) == 0
    assert float(re.search(r"throughput: (\S+) infer/sec", capfd.readouterr().out)[1]) > 0


@pytest.mark.long
def test_an_export_speaks_under_its_prefix_and_for_another_runtimes_client(qwen3_folder, tmp_path):
    flags = ["--families=qwen3", f"--qwen3-model={qwen3_folder}", "--prefix=team_", "--compat=f5_tts"]
    assert main(["export", str(tmp_path / "models"), *flags, '--set=qwen3_vllm={"max_num_seqs": 4}']) == 0
    models = [folder.name for folder in (tmp_path / "models").iterdir()]
    assert set(models) == {"f5_tts", *(f"team_{name}" for name in QWEN3)}
    file = recording(0.5, rate=24000)
    wav = soundfile.read(io.BytesIO(file), dtype="int16")[0] / np.float32(32767)
    inputs = FIXED | {"target_text": TEXT, "reference_wav": wav, "reference_text": SAID}
    with (
        serving("", only=models, source=tmp_path / "models", lean=True) as server,
        Client(server.address.grpc_url, prefix="team_") as client,
    ):
        client.add_voice("Ada", file, model="qwen3_voices", reference_text=SAID)
        own = client.speak(TEXT, model="qwen3", voice="Ada", **FIXED).samples
        answer = infer(server, "f5_tts", **{name: as_tensor(name, inputs[name])[None] for name in inputs})
    assert snr(answer["waveform"][0], own) > SAME


@pytest.mark.long
def test_private_servers_of_both_families_share_the_store(qwen3_folder, model_folder, here, monkeypatch):
    monkeypatch.setenv("TRITONE_VOICES", str(here / "store"))
    qwen3, xtts = ["--model=qwen3", f"--qwen3-model={qwen3_folder}"], [f"--model={model_folder}"]
    assert main(["voices", "add", "Ada", "me.wav", f"--reference-text={SAID}", *qwen3]) == 0
    assert main(["voices", "add", "Bo", "me.wav", "--trim-silence", *xtts]) == 0
    for name, other in (("Ada", xtts), ("Bo", qwen3)):
        assert main(["speak", TEXT, f"--voice={name}", f"-o{name}.wav", *FLAGS, *other]) == 0
        assert soundfile.read(f"{name}.wav")[0].any() and len(Store().get(name).computed) == 1
    assert Store().get("Ada").source.transcript == SAID


@pytest.mark.long
def test_serve_with_presets(here, capsys):
    folder = support.write(here / "model", "custom_voice")
    flags = ["--families=qwen3", f"--qwen3-model={folder}", "--profile=small"]
    with serve(*flags, variables={"TRITONE_VOICES": str(here)}) as server:
        assert loaded(server) == QWEN3 and health(server) == 200
        command = ["--model=qwen3", f"--url={server.address.grpc_url}"]
        assert (
            main(["speak", TEXT, "-oa.wav", "--voice=Vivian", "--instruction=Slowly", *FLAGS, *command]) == 0
        )
        audio = infer(server, "qwen3", text=TEXT, voice="vivian", instruction="Slowly", **FIXED)["audio"]
        assert snr(soundfile.read("a.wav")[0], audio) > SAME
        assert main(["bench", "--max-tokens=2", "--seconds=0.3", "--warmup=1e-6", *command]) == 0
        assert main(["voices", "list", *command]) == 0
        assert main(["voices", "add", "Ada", "me.wav", *command]) == 1
    printed = capsys.readouterr()
    assert "vivian\tbuilt-in" in printed.out and printed.err.count("needs a Base checkpoint") == 2


@pytest.mark.long
def test_check_passes_all_but_the_listening_to_random_weights(qwen3_folder, capsys):
    assert main(["check", "--families=qwen3", f"--qwen3-model={qwen3_folder}"]) == 1
    print(output := capsys.readouterr().out)
    assert re.findall(r"(?m)^FAILED +([^:]+)", output) == ["listening"]
    assert re.search(r"ok +half precision: qwen3_codec", output) and re.search(r"ok +Qwen3-TTS", output)
