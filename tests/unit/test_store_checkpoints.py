"""One store for several checkpoints, and the recordings that it keeps for them."""

import asyncio
import errno
import io
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile

from support import ROOT, eventually, recording
from tritone.audio.decode import decode
from tritone.audio.excerpts import excerpts
from tritone.core.errors import InvalidArgumentError
from tritone.families.xtts.catalogue import Catalogue
from tritone.families.xtts.voice import Voice
from tritone.voices import names
from tritone.voices.record import Record, Source
from tritone.voices.store import Store


def arrays(value):
    return {"latent": np.array([value])}


def voice(checkpoint, value, audio=None):
    return Record("Ada", checkpoint, arrays(value), audio and Source((audio,), {"max_ref_len": 6}))


def values(store, checkpoints="abc"):
    found = map(store.get("Ada").arrays_for, checkpoints)
    return [each and int(each["latent"][0]) for each in found]


def on_disk(store):
    return b"".join(path.read_bytes() for path in store.folder.iterdir())


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "voices")


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("audio", [None, b"speech"])
def test_tensors_that_cannot_be_made_again_are_never_overwritten(store, audio, replace):
    store.add(voice("a", 1))
    store.add(voice("b", 2, audio), replace)
    store.add(voice("b", 3, audio), replace=True)
    assert values(store) == [1, 3, None]
    with pytest.raises(InvalidArgumentError, match="exists"):
        store.add(voice("a", 4))
    store.add(voice("a", 4), replace=True)
    assert values(store) == [4, 3, None]


def test_new_recordings_replace_the_voice_for_every_checkpoint(store):
    store.add(first := voice("a", 1, b"first speech"))
    store.add_computed(first, "b", arrays(2))
    with pytest.raises(InvalidArgumentError, match="exists"):
        store.add(voice("c", 3, b"second speech"))
    assert values(store) == [1, 2, None]
    store.add(voice("c", 3, b"second speech"), replace=True)
    store.add_computed(first, "b", arrays(2))  # it was still being cloned
    assert values(store) == [None, None, 3]
    assert b"second speech" in on_disk(store) and b"first speech" not in on_disk(store)


def test_replacing_without_recordings_deletes_the_earlier_ones(store):
    store.add(first := voice("a", 1, b"first speech"))
    store.add_computed(first, "b", arrays(2))
    store.add(voice("c", 3), replace=True)
    assert values(store) == [1, 2, 3]
    assert b"first speech" not in on_disk(store)


def test_removing_leaves_nothing_and_nothing_brings_it_back(store):
    store.add(added := voice("a", 1, b"speech"))
    for leftover in ("0123456789abcdef.partial", "lock"):  # of a writer that was killed
        (store.folder / f"{names.digest('Ada')}.{leftover}").write_bytes(b"speech")
    store.remove("Ada")
    store.add_computed(added, "b", arrays(2))
    assert not list(store.folder.iterdir())


def test_checkpoints_that_write_at_once_lose_nothing(store):
    store.add(added := voice("a", 1, b"speech"))
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda n: Store(store.folder).add_computed(added, str(n), arrays(n)), range(24)))
    assert values(store, map(str, range(24))) == list(range(24))


def test_a_store_that_cannot_be_written_still_gives_the_voice(store, checkpoint, monkeypatch, capsys):
    def refuse(_):
        raise OSError(errno.EROFS, "Read-only file system")

    async def clone(inputs):
        return Voice(inputs["reference_audio"][0], inputs["max_ref_len"][0])

    store.add(voice("a", 1, b"speech"))
    monkeypatch.setattr("os.fsync", refuse)
    assert asyncio.run(Catalogue(checkpoint, store).find("Ada", clone)) == (b"speech", 6)
    eventually(lambda: "Read-only" in capsys.readouterr().err)


def test_a_voice_of_format_1_keeps_its_tensors_when_another_checkpoint_adds_it(store):
    shutil.copytree(ROOT / "tests/stored/voices-1", store.folder)
    before = store.get("Zoë")
    assert not before.suits("b")
    store.add(voice("b", 2, b"speech")._replace(name="Zoë"))
    np.testing.assert_equal(store.get("Zoë").arrays_for(before.checkpoint), before.arrays)


def test_a_store_of_format_2_opens():
    found = Store(ROOT / "tests/stored/voices-2").get("Zoë", recordings=True)
    embeddings = {key: found.arrays_for(key * 16)["speaker_embedding"].tolist() for key in "ab"}
    assert (found.checkpoint, embeddings) == ("a" * 16, {"a": [1, -1], "b": [2, -2]})
    assert found.arrays_for("0123456789abcdef")["gpt_cond_latent"].tolist() == [[0, 1, 2], [3, 4, 5]]
    assert (list(found.computed), list(found.others)) == (["b" * 16], ["0123456789abcdef"])
    assert found.source.options == {"max_ref_len": 6, "trim_silence": True}
    assert [soundfile.info(io.BytesIO(file)).duration for file in found.source.recordings] == [0.4]


def loud():
    soundfile.write(file := io.BytesIO(), 3 * np.sin(np.arange(16000) / 9), 8000, "FLOAT", format="WAV")
    return file.getvalue()


@pytest.mark.parametrize(
    ("file", "error"),
    [
        (recording(2, channels=2), 0),
        (recording(2, rate=96001), 0),
        (loud(), 0),
        (recording(2, kind="MP3"), 2**-24),
        (recording(2, kind="OGG"), 2**-24),
    ],
    ids=["stereo", "an odd rate", "past full scale", "mp3", "ogg"],
)
def test_an_excerpt_is_the_part_that_was_read(file, error):
    [excerpt], [whole] = excerpts([file], 1.1, 2**20), excerpts([file], 30, 2**20)
    for kept, seconds in ((excerpt, 1.1), (whole, 30)):
        (samples, rate), (expected, expected_rate) = decode(kept, 30, ""), decode(file, seconds, "")
        assert (len(samples), rate) == (len(expected), expected_rate)
        assert np.abs(samples - expected).max() <= error
    assert len(whole) <= len(file)


def test_what_is_kept_fits_in_a_request():
    files = [recording(2, kind="MP3")] * 2
    assert excerpts(files, 1.9, sum(map(len, files))) == tuple(files)
