"""The clients, the command and the gateway reach MiMo-Audio by its name, and give what Triton gives."""

import argparse
import asyncio
import base64
import json
import shutil

import httpx
import numpy as np
import pytest
import soundfile
from websockets.sync.client import connect

from support import infer, joined, recording, snr
from support.gateway import SPEECH, VOICES, gateway_to, pcm
from support.serve import MIMO, health, loaded, serve
from tritone.cli import main, speech_family
from tritone.cli.commands import speak
from tritone.cli.narration import parts, plain, speaker
from tritone.cli.narration.narrator import Narrator
from tritone.cli.narration.progress import Progress, Speech
from tritone_client import AsyncClient, Client, InvalidArgument, Reply, TritoneError

TEXT, STYLE = "Voilà, a test.", "Slowly"
FIXED = {"seed": 1, "min_tokens": 12, "max_tokens": 12}
STYLED = {"think": False, **FIXED}
VOICE, HEARD = recording(0.5, 200), recording(0.6)
SAME = 50  # dB


@pytest.fixture(scope="module")
def mimo(mimo_server, client):
    return client


@pytest.fixture(scope="module")
def gateway(mimo_server):
    with gateway_to(mimo_server.address.grpc_url, "--families=xtts,mimo", max_body_bytes=100_000) as gateway:
        yield gateway


def same(actual, expected):
    return len(expected) > 0 and snr(actual, expected) > SAME


def test_speech_options_reach_the_model(mimo_server, mimo):
    options = {"instruction": STYLE, "audio_top_k": 3, **STYLED}
    raw = {"audio_temperature": np.float32([0.5]), "audio_top_p": np.float32([0.75])}
    expected = infer(mimo_server, "mimo", text=TEXT, reference_audio=VOICE, **options, **raw)["audio"]
    options |= {"voice": VOICE, "audio_temperature": 0.5, "audio_top_p": 0.75}
    for name in ("mimo", "mimo_stream"):
        assert same(mimo.speak(TEXT, model=name, **options).samples, expected)
    early, late = (list(mimo.stream(TEXT, model="mimo", lookahead=frames, **options)) for frames in (0, 4))
    assert len(early) > 1 and len(joined(early)) == len(joined(late)) == len(expected)
    assert not same(joined(early), joined(late))
    with pytest.raises(InvalidArgument, match="whole text"):
        next(mimo.stream(iter([TEXT]), model="mimo"))


def test_transcription_and_questions(mimo_server, mimo, tmp_path):
    def raw(**inputs):
        return infer(mimo_server, "mimo", **inputs, **FIXED)["reply_text"][0].decode()

    (path := tmp_path / "é.wav").write_bytes(HEARD)
    transcript = mimo.transcribe(path, **FIXED)
    assert transcript.text == raw(task="transcribe", input_audio=HEARD) != ""
    assert transcript.truncated and transcript.audio.seconds == 0
    assert mimo.ask(("Who?", path), **FIXED).text == raw(task="ask", text="Who?", input_audio=HEARD)
    past = {"history_text": ["", "A bee."], "history_audio": [HEARD, b""]}
    assert mimo.ask("Why?", history=[path, "A bee."], **FIXED).text == raw(task="ask", text="Why?", **past)


def test_a_spoken_reply_streams_and_serves_as_history(mimo_server, mimo):
    pieces = list(mimo.converse(HEARD, instruction="Be brief.", **FIXED))
    first = Reply.joined(pieces)
    assert len(pieces) > 1 and first.text and first.audio.seconds and first.truncated
    second = Reply.joined(mimo.converse("And?", history=[HEARD, first], **FIXED))
    past = {"history_text": ["", first.text], "history_audio": [HEARD, first.audio.wav()]}
    expected = infer(mimo_server, "mimo", task="converse", text="And?", **past, **FIXED)
    assert second.text == expected["reply_text"][0].decode()
    assert len(second.audio.samples) == len(expected["audio"])


def test_the_asyncio_client_gives_the_same(mimo_server, mimo):
    async def calls():
        async with AsyncClient(mimo_server.address.grpc_url) as client:
            with pytest.raises(InvalidArgument, match="whole text"):
                await anext(client.stream([TEXT], model="mimo_stream"))
            return (
                await client.speak(TEXT, model="mimo", **FIXED),
                [chunk async for chunk in client.stream(TEXT, model="mimo", **FIXED)],
                await client.transcribe(HEARD, **FIXED),
                await client.ask(TEXT, **FIXED),
                Reply.joined([piece async for piece in client.converse(TEXT, **FIXED)]),
            )

    whole, chunks, transcript, answer, reply = asyncio.run(calls())
    assert same(whole.samples, mimo.speak(TEXT, model="mimo", **FIXED).samples)
    assert same(joined(chunks), joined(mimo.stream(TEXT, model="mimo_stream", **FIXED)))
    assert transcript.text == mimo.transcribe(HEARD, **FIXED).text
    assert answer.text == mimo.ask(TEXT, **FIXED).text
    assert reply.text == Reply.joined(mimo.converse(TEXT, **FIXED)).text


def test_a_server_without_it_says_how_to_turn_it_on(server):
    with Client(server.address.grpc_url, prefix="absent_") as client:
        for call in (lambda: client.speak(TEXT, model="mimo"), lambda: list(client.converse(TEXT))):
            with pytest.raises(TritoneError, match="tritone serve --families xtts,mimo"):
                call()


def test_the_command_speaks_with_captions(mimo_server, mimo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "me.wav").write_bytes(VOICE)
    flags = ["--voice=me.wav", f"--instruction={STYLE}", "--no-think", "--seed=1", "--captions=a.srt"]
    assert (
        main(["speak", TEXT, "--model=mimo", f"--url={mimo_server.address.grpc_url}", "-oa.wav", *flags]) == 0
    )
    expected = mimo.speak(TEXT, model="mimo", voice=VOICE, instruction=STYLE, think=False, seed=1)
    assert same(soundfile.read("a.wav")[0], expected.samples)
    assert TEXT in (tmp_path / "a.srt").read_text("utf-8")


def test_the_command_names_what_the_model_left_unspoken(capsys):
    speech = Speech(bytes(4800), 24000, [("Said.", 0, 0.1), ("Left out.", 0.1, 0.1)])
    [part] = parts.split(plain.read(TEXT))
    list(speak._shown(iter([(part, speech)]), [part]))
    assert capsys.readouterr().err.splitlines() == ["The model gave no speech for: Left out."]


def test_a_narration_resumes_only_with_its_own_model(mimo_server, mimo, tmp_path):
    def narrator(who, client=mimo, **options):
        return Narrator(client, parts.split(plain.read(TEXT)), who, FIXED | options, Progress(tmp_path))

    plain_voice = speaker.as_given(mimo, "mimo", "")
    with Client(mimo_server.address.grpc_url) as own:
        [(_, speech)] = narrator(plain_voice, own).speak()
    assert same(pcm(speech.pcm), mimo.speak(TEXT, model="mimo", **FIXED).samples)
    assert narrator(speaker.as_given(mimo, "mimo", "")).finished == {0}
    assert plain_voice.identity["checkpoint"]
    other_weights = plain_voice._replace(identity=plain_voice.identity | {"checkpoint": "other"})
    for who in (
        speaker.computed(mimo, "xtts", "", {}),
        speaker.as_given(mimo, "mimo", [VOICE]),
        other_weights,
    ):
        assert narrator(who).finished == set()
    assert narrator(plain_voice, instruction=STYLE).finished == set()


def test_a_book_without_a_voice_keeps_the_one_it_began_with(mimo_server, mimo, tmp_path):
    book = "Chapter 1\n\nChapter 2"
    pieces, unseeded = parts.split(plain.read(book)), {"min_tokens": 20, "max_tokens": 20}
    kept = [speaker.own_voice(mimo, "mimo", pieces, unseeded, Progress(tmp_path)) for _ in range(2)]
    assert kept[0] == kept[1] != speaker.own_voice(mimo, "mimo", pieces, unseeded, None)

    url, file = mimo_server.address.grpc_url, tmp_path / "a.wav"
    assert main(["speak", book, "--model=mimo", f"--url={url}", f"-o{file}", "--seed=2", "--no-think"]) == 0
    options = {"think": False, "seed": 2}
    voice = speaker.own_voice(mimo, "mimo", pieces, options, None)
    last = mimo.speak(pieces[1].text, model="mimo", voice=voice, **options | {"seed": 3}).samples
    assert same(soundfile.read(file)[0][-len(last) :], last)


def test_bench(mimo_server, tmp_path):
    flags = ["--min-tokens=12", "--max-tokens=12", "--seconds=0.3", "--warmup=1e-6", "--lookahead=0"]
    url, file = mimo_server.address.grpc_url, tmp_path / "out.json"
    assert main(["bench", "--model=mimo", f"--url={url}", f"--json={file}", *flags]) == 0
    figures = json.loads(file.read_bytes())
    assert figures["target"] == "mimo_stream" and figures["requests"] > 0 and not figures["errors"]


def test_an_xtts_checkpoint_called_mimo_is_still_that(model_folder, tmp_path, monkeypatch):
    def settled(*flags):
        speech_family.add_arguments(parser := argparse.ArgumentParser())
        return speech_family.choose(args := parser.parse_args(flags)).name == "mimo", args.model

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TRITONE_MODEL", raising=False)
    assert settled("--model=mimo") == (True, None)
    (tmp_path / "mimo/llm").mkdir(parents=True)
    assert settled("--model=mimo") == (True, None)
    shutil.copytree(model_folder, tmp_path / "mimo", dirs_exist_ok=True)
    assert settled("--model=mimo") == (False, "mimo")
    assert settled("--model=mimo", "--url=127.0.0.1:1") == (True, None)
    monkeypatch.setenv("TRITONE_MODEL", "mimo")
    assert settled() == settled("--url=127.0.0.1:1") == (False, "mimo")


@pytest.mark.parametrize("command", [["speak", "Hi", "-oa.wav"], ["bench"]])
def test_a_checkpoint_with_a_url_is_a_usage_error(command, capsys):
    with pytest.raises(SystemExit, match="2"):
        main([*command, "--model=nano", "--url=127.0.0.1:1"])
    assert "not with --url" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("speak Hi -oa.wav --instruction=Slowly", "--instruction needs --model mimo"),
        ("speak Hi -oa.wav --mimo-model=a/b", "give --model mimo"),
        ("speak Hi -oa.wav --model=mimo --mimo-tokenizer=a/b --url=URL", "and no --url"),
        ("speak Hi -oa.wav --model=mimo --url=URL --voice=ada", "no named voices"),
        ("speak Hi -oa.wav --model=mimo --url=URL --speed=2", "--speed is for XTTS alone"),
        ("speak Hi -oa.wav --model=mimo --mimo-model=/no/such", "neither a path"),
        ("bench --model=mimo --target=xtts --url=URL", "--target is mimo or mimo_stream"),
        ("bench --model=nano --target=mimo", "whose own is --mimo-model"),
        ("serve --model=mimo", "give --families mimo"),
    ],
)
def test_a_bad_command_names_the_cause(server, command, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(command.replace("URL", server.address.grpc_url).split()) == 1
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_openais_speech(sdk, mimo):
    def create(model="mimo", **extra):
        request = {"input": TEXT, "voice": "alloy", "instructions": STYLE, "response_format": "pcm"}
        return pcm(sdk.audio.speech.create(model=model, **request, extra_body=STYLED | extra).content)

    options = {"model": "mimo", "instruction": STYLE, **STYLED}
    assert same(create(lookahead=2), joined(mimo.stream(TEXT, lookahead=2, **options)))
    sample = f"data:audio/wav;base64,{base64.b64encode(VOICE).decode()}"
    assert same(create(ref_audio=sample, stream=False), mimo.speak(TEXT, voice=VOICE, **options).samples)
    assert same(create("mimo-2", language="en", lookahead="x"), mimo.speak(TEXT, **FIXED).samples)


def test_openais_transcriptions_and_models(sdk, mimo):
    expected = mimo.transcribe(HEARD, seed=1, max_tokens=12)
    request = {"model": "whisper-1", "file": ("é.wav", HEARD), "extra_body": {"seed": 1, "max_tokens": 12}}
    answer = sdk.audio.transcriptions.with_raw_response.create(**request)
    assert answer.parse().text == expected.text != ""
    assert ("x-truncated" in answer.headers) == expected.truncated
    assert sdk.audio.transcriptions.create(**request, response_format="text") == expected.text
    assert {"xtts", "mimo"} < {model.id for model in sdk.models.list()}
    assert sdk.models.retrieve("mimo").id == "mimo"


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"voice": "ada"}, 404, "voice"),
        ({"instructions": 3}, 400, "instructions"),
        ({"pronunciations": "a = b"}, 400, "XTTS and Qwen3-TTS alone"),
        ({"lookahead": -1}, 400, "lookahead"),
        ({"speed": 2}, 400, "speed"),
    ],
)
def test_a_bad_speech_request(web, fields, status, cause):
    answer = web.post(SPEECH, json={"model": "mimo", "input": TEXT, **fields})
    assert (answer.status_code, cause in answer.json()["error"]["message"]) == (status, True)


@pytest.mark.parametrize(
    ("file", "fields", "status", "cause"),
    [
        (b"not audio", {}, 400, "audio"),
        (HEARD, {"response_format": "srt"}, 400, "response_format"),
        (HEARD, {"stream": "true"}, 400, "comes whole"),
        (bytes(100_000), {}, 413, "limit"),
    ],
    ids=["not audio", "format", "stream", "too large"],
)
def test_a_bad_transcription_request(web, file, fields, status, cause):
    answer = web.post("/v1/audio/transcriptions", files={"file": file}, data=fields)
    assert (answer.status_code, cause in answer.json()["error"]["message"]) == (status, True)


def test_the_websocket_speaks_a_text_once_it_is_complete(gateway, mimo):
    with connect(gateway.socket_url, proxy=None) as websocket:
        config = {"type": "session.config", "model": "mimo", "response_format": "pcm", **FIXED}
        texts = [{"type": "input.text", "text": piece} for piece in (TEXT[:4], TEXT[4:])]
        for message in (config, *texts, {"type": "input.done"}, {"type": "session.close"}):
            websocket.send(json.dumps(message))
        audio = b"".join(message for message in websocket if isinstance(message, bytes))
    assert same(pcm(audio), joined(mimo.stream(TEXT, model="mimo", **FIXED)))
    with connect(gateway.socket_url, proxy=None) as websocket:
        for message in (config, *[{"type": "input.text", "text": "a" * 60_000}] * 2):
            websocket.send(json.dumps(message))
        assert json.loads(websocket.recv(120))["status"] == 413


def checkpoints(folder):
    return [f"--mimo-model={folder / 'llm'}", f"--mimo-tokenizer={folder / 'tokenizer'}"]


@pytest.mark.long
@pytest.mark.parametrize("profile", ["fast", "small"])
def test_a_server_of_mimo_alone(mimo_folder, profile):
    with (
        serve("--families=mimo", f"--profile={profile}", *checkpoints(mimo_folder)) as server,
        Client(server.address.grpc_url) as client,
        httpx.Client(base_url=server.api, timeout=120, trust_env=False) as web,
    ):
        assert (loaded(server), health(server)) == (MIMO, 200)
        assert [model["id"] for model in web.get("/v1/models").json()["data"]] == ["mimo"]
        speech = web.post(SPEECH, json={"input": TEXT, "response_format": "pcm", **FIXED})
        assert same(pcm(speech.content), joined(client.stream(TEXT, model="mimo", **FIXED)))
        for answer in (web.post(SPEECH, json={"model": "tts-1", "input": TEXT}), web.get(VOICES)):
            assert answer.status_code == 404 and "--families" in answer.text


@pytest.mark.long
def test_the_command_starts_a_private_server(mimo_folder, tmp_path):
    file = tmp_path / "a.wav"
    assert main(["speak", TEXT, "--model=mimo", *checkpoints(mimo_folder), "--seed=1", f"-o{file}"]) == 0
    samples, rate = soundfile.read(file)
    assert rate == 24000 and samples.std() > 0
