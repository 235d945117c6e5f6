"""The voice store through Triton, the client and `tritone voices`."""

import asyncio
import io
import json

import numpy as np
import pytest
import soundfile

from support import eventually, infer, joined, recording, snr
from support.gateway import VOICES
from tritone.cli import main
from tritone.voices.store import Store
from tritone_client import AsyncClient, InvalidArgument, NotFound

SHORT = {"min_tokens": 5, "max_tokens": 5, "seed": 0}
LOW, HIGH = recording(pitch=110), recording(pitch=220, kind="FLAC")


@pytest.fixture(autouse=True)
def store(voices_folder):
    """The server's store, as another server would have it."""
    yield Store(voices_folder)
    for file in voices_folder.glob("*"):
        file.unlink()


@pytest.fixture
def voices(server, capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*args, url=server.address.grpc_url):
        status = main(["voices", *map(str, args), *["--url", url] * bool(url)])
        return status, *capsys.readouterr()

    return run


def arrays(voice):
    return {"gpt_cond_latent": voice.gpt_cond_latent, "speaker_embedding": voice.speaker_embedding}


def everywhere(client, voice):
    """What each instance of each entry model says."""
    for _ in range(4):
        yield lambda: client.speak("Hi.", voice=voice, **SHORT).samples
        yield lambda: joined(client.stream("Hi.", voice=voice, **SHORT))
    yield lambda: client.speak("Hi.", voice=voice, model="xtts_ensemble", **SHORT).samples
    yield lambda: joined(client.stream(["Hi."], voice=voice, **SHORT))


def sounds_like(client, name, voice):
    expected = client.speak("Hi.", voice=voice, **SHORT).samples
    return {bool(snr(speak(), expected) > 60) for speak in everywhere(client, name)}


def test_a_change_through_another_server_is_seen_at_once(client, store):
    client.add_voice("Zoë 声", LOW)
    assert (sounds_like(client, "Zoë 声", LOW), sounds_like(client, "Zoë 声", HIGH)) == ({True}, {False})
    store.add(store.get("Zoë 声")._replace(arrays=arrays(client.clone(HIGH))), replace=True)
    assert sounds_like(client, "Zoë 声", HIGH) == {True}
    store.remove("Zoë 声")
    for speak in everywhere(client, "Zoë 声"):
        with pytest.raises(NotFound, match="does not exist"):
            speak()


def test_the_list_and_a_voice_of_another_checkpoint(client, store):
    client.add_voice("Copy", "noise-2")
    assert sounds_like(client, "Copy", "noise-2") == {True}
    store.add(store.get("Copy")._replace(name="Alien", checkpoint="0123"))
    (store.folder / "zz.npz").write_bytes(b"junk")
    listed = client.voices()
    assert listed[0].checkpoint == client.clone(LOW).checkpoint != ""
    assert [(voice.name, voice.kind) for voice in listed] == [
        *[("noise-1", "built-in"), ("noise-2", "built-in")],
        *[("Alien", "other-checkpoint"), ("Copy", "stored"), ("zz.npz", "unreadable")],
    ]
    with pytest.raises(
        InvalidArgument, match=f"made for checkpoint 0123, but this is {listed[0].checkpoint}"
    ):
        client.speak("Hi.", voice="Alien")


def moved(store, name):
    """Leave the voice as another checkpoint would have stored it."""
    stored = store.get(name, recordings=True)
    store.remove(name)
    store.add(stored._replace(checkpoint="0123", arrays={"other": np.zeros(3)}))


def test_a_voice_is_computed_from_its_recordings_on_first_use(client, store):
    files, options = [recording(4, 110, 44100, 2), HIGH], {"max_ref_len": 2, "sound_norm_refs": True}
    client.add_voice("Ada", files, **options)
    assert soundfile.info(io.BytesIO(store.get("Ada", True).source.recordings[0])).duration == 2.1
    moved(store, "Ada")
    client.add_voice("Copy", "Ada")
    moved(store, "Copy")
    expected = client.clone(files, **options)
    assert [(voice.kind, voice.checkpoint) for voice in client.voices()[2:]] == [
        ("stored", expected.checkpoint)
    ] * 2
    assert sounds_like(client, "Copy", expected) == {True}
    eventually(lambda: store.get("Ada").computed and store.get("Copy").computed)
    for name in ("Ada", "Copy"):
        np.testing.assert_equal(store.get(name).computed, {expected.checkpoint: arrays(expected)})
        assert store.get(name).arrays_for("0123").keys() == {"other"}
        client.remove_voice(name)
    assert not list(store.folder.iterdir())


def test_the_checkpoints_own_length_is_what_is_kept(client, store, checkpoint):
    client.add_voice("Ada", recording(checkpoint.config.max_ref_len + 2, rate=8000))
    [kept] = store.get("Ada", True).source.recordings
    assert soundfile.info(io.BytesIO(kept)).duration == pytest.approx(checkpoint.config.max_ref_len + 0.1)


def test_every_way_to_keep_no_audio(client, server, store, voices, web, tmp_path):
    (tmp_path / "Imported.wav").write_bytes(LOW)
    client.add_voice("Kept", LOW)
    client.add_voice("Client", LOW, keep_audio=False)
    client.add_voice("Copy", "Kept", keep_audio=False)
    infer(server, "xtts_voices", action="add", name="Tensor", reference_audio=LOW, keep_audio=False)
    voices("add", "Command", tmp_path / "Imported.wav", "--no-keep-audio")
    voices("import", tmp_path, "--no-keep-audio")
    for data in ({"name": "Gateway", "keep_audio": "false"}, {"name": "Uploaded"}):
        web.post(VOICES, files={"audio_sample": LOW}, data=data)
    assert len(list(store.scan())) == 8
    assert {found.name for found in store.scan() if found.source} == {"Kept", "Uploaded"}
    moved(store, "Client")
    with pytest.raises(InvalidArgument, match="its recordings were not kept"):
        client.clone("Client")
    client.add_voice("Client", HIGH)
    assert store.get("Client").arrays_for("0123").keys() == {"other"}


def test_what_is_refused_changes_nothing(client):
    client.add_voice("Ada", LOW)
    for call, kind, cause in [
        (lambda: client.add_voice("Ada", HIGH), InvalidArgument, "exists"),
        (lambda: client.add_voice("Ada", b"junk", replace=True), InvalidArgument, "is not audio"),
        (lambda: client.add_voice("Ada", "nobody", replace=True), NotFound, "does not exist"),
        (lambda: client.add_voice("../Ada", LOW), InvalidArgument, "cannot name a voice"),
        (lambda: client.add_voice("noise-1", LOW), InvalidArgument, "is built in"),
        (lambda: client.remove_voice("noise-1"), InvalidArgument, "is built in"),
        (lambda: client.remove_voice("nobody"), NotFound, "not in the store"),
    ]:
        with pytest.raises(kind, match=cause):
            call()
    assert (len(client.voices()), sounds_like(client, "Ada", LOW)) == (3, {True})


def test_the_asyncio_client(server):
    async def run():
        async with AsyncClient(server.address.grpc_url) as client:
            await client.add_voice("Ada", LOW)
            before = await client.voices()
            await client.remove_voice("Ada")
            return {voice.name for voice in set(before) - set(await client.voices())}

    assert asyncio.run(run()) == {"Ada"}


def test_the_command(client, voices, tmp_path):
    low, high, broken = (tmp_path / name for name in ("low.wav", "high.flac", "broken.wav"))
    for path, data in ((low, LOW), (high, HIGH), (broken, b"junk")):
        path.write_bytes(data)
    assert voices("add", "Ada", low)[0] == 0
    assert "give --replace" in voices("add", "Ada", high)[2]
    assert f"{broken} is not audio" in voices("add", "Bo", low, broken)[2]
    assert voices("add", "Ada", low, high, "--replace", "--level-loudness")[0] == 0
    assert sounds_like(client, "Ada", client.clone([LOW, HIGH], level_loudness=True)) == {True}
    assert voices("list")[1] == "noise-1\tbuilt-in\nnoise-2\tbuilt-in\nAda\tstored\n"
    assert [voices("remove", "Ada")[0] for _ in range(2)] == [0, 1]


def test_import_takes_what_it_can_and_names_the_rest(client, voices, tmp_path):
    latents = {name: array.tolist() for name, array in arrays(client.clone(HIGH)).items()}
    batched = {
        "gpt_cond_latent": [latents["gpt_cond_latent"]],
        "speaker_embedding": [latents["speaker_embedding"]],
    }
    files = {
        "Ada.WAV": LOW,
        "Ada.flac": HIGH,
        "Bo/1.wav": LOW,
        "Bo/2.flac": HIGH,
        "Bo/._1.wav": b"what macOS leaves",
        "Cy.json": json.dumps(latents).encode(),
        "studio.json": json.dumps({"Di": batched, "../Ed": latents}).encode(),
        "ragged.json": json.dumps(latents | {"gpt_cond_latent": [[1], [1, 2]]}).encode(),
        "config.json": b"{}",
        "silent.wav": recording(pitch=0),
        "notes.txt": b"not a voice",
    }
    (tmp_path / "Bo").mkdir()
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    status, _, report = voices("import", tmp_path)
    assert (status, report.splitlines()[-1]) == (1, "Imported 4, skipped 5")
    for cause in (
        "also named Ada",
        "cannot name a voice",
        "arrays of numbers",
        "holds no voice",
        "is silent",
    ):
        assert cause in report
    for name, source in {"Ada": LOW, "Bo": [LOW, HIGH], "Cy": HIGH, "Di": HIGH}.items():
        stored, expected = (client.clone(voice).gpt_cond_latent for voice in (name, source))
        assert np.array_equal(stored, expected)


def test_the_command_without_a_url_shares_the_store(
    client, voices, store, model_folder, tmp_path, monkeypatch
):
    monkeypatch.setenv("TRITONE_VOICES", str(store.folder))
    (tmp_path / "low.wav").write_bytes(LOW)
    assert voices("add", "Ada", tmp_path / "low.wav", "--model", model_folder, url="")[0] == 0
    assert sounds_like(client, "Ada", LOW) == {True}
    assert voices("remove", "Ada", url="")[0] == 0
    assert len(client.voices()) == 2
