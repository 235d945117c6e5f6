"""The voice store as a library."""

import errno
import fcntl
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from support import ROOT
from tritone.core.errors import InvalidArgumentError, NotFoundError, UnavailableError
from tritone.families.xtts.checkpoint.fingerprint import fingerprint
from tritone.families.xtts.checkpoint.weights import Weights
from tritone.voices import record
from tritone.voices.record import Record
from tritone.voices.store import Store


def voice(name, value=1.0):
    return Record(name, "abc", {"latent": np.full((3, 4), value, np.float32)})


def value(store, name):
    return store.get(name).arrays["latent"][0, 0]


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "voices")


def test_add_replace_and_remove(store):
    assert (list(store.scan()), store.get("Ada"), store.stamp("Ada")) == ([], None, None)
    store.add(voice("Ada"))
    store.add(voice("ada", 5))
    with pytest.raises(InvalidArgumentError, match="'Ada' exists"):
        store.add(voice("Ada", 2))
    assert value(store, "Ada") == 1
    store.add(voice("Ada", 3), replace=True)
    assert (value(store, "Ada"), value(store, "ada")) == (3, 5)
    store.remove("Ada")
    with pytest.raises(NotFoundError):
        store.remove("Ada")
    assert [found.name for found in store.scan()] == ["ada"]
    assert len(list(store.folder.iterdir())) == 1


def test_every_write_has_a_new_stamp(store):
    stamps = set()
    for _ in range(20):
        store.add(voice("Ada"), replace=True)
        stamps.add(store.stamp("Ada"))
    assert len(stamps) == 20


def test_accents_match_however_they_were_typed(store):
    store.add(voice("Zoe\u0308"))
    assert store.get("Zoë").name == "Zoë"


@pytest.mark.parametrize("name", ["", "a" * 101, "../up", "a\\b", "nul\0", "two\nlines", " pad", "\ud800"])
def test_names_that_are_refused(store, name):
    with pytest.raises(InvalidArgumentError, match="name"):
        store.add(voice(name))
    assert store.get(name) is None


@given(st.text(max_size=100) | st.sampled_from([".", "..", "~", "CON", "-rf", "*", "声" * 100]))
def test_a_name_is_never_a_path(tmp_path_factory, name):
    parent = tmp_path_factory.getbasetemp() / "names"
    store = Store(parent / "voices")
    try:
        store.add(voice(name))
    except InvalidArgumentError:
        assert not list(parent.rglob("*.*"))
        return
    [file] = (path for path in parent.rglob("*") if path.is_file())
    assert file.parent == store.folder
    assert int(file.stem, 16)
    store.remove(name)


def test_of_many_who_add_one_name_only_one_succeeds(store):
    def add(number):
        try:
            Store(store.folder).add(voice("Ada", number))
        except InvalidArgumentError:
            return []
        return [number]

    with ThreadPoolExecutor(8) as threads:
        assert [number for won in threads.map(add, range(32)) for number in won] == [value(store, "Ada")]


def test_a_file_system_without_locks(store, monkeypatch):
    own = threading.get_ident()

    def refuse(*arguments, flock=fcntl.flock):
        if threading.get_ident() != own:  # it watches another test's server
            return flock(*arguments)
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", refuse)
    store.add(voice("Ada"))
    with pytest.raises(InvalidArgumentError, match="exists"):
        store.add(voice("Ada", 2))
    assert value(store, "Ada") == 1


def test_a_full_disk_keeps_the_old_voice(store, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    store.add(voice("Ada"))
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(UnavailableError, match="cannot be written: No space left"):
        store.add(voice("Ada", 2), replace=True)
    assert (value(store, "Ada"), len(list(store.folder.iterdir()))) == (1, 1)


WRITER = """
import itertools, sys, numpy
from tritone.voices.store import Record, Store
for number in itertools.count():
    Store(sys.argv[1]).add(Record("Ada", "abc", {"latent": numpy.full((512, 512), number)}), replace=True)
    print(number, flush=True)
"""


def test_a_writer_that_is_killed(store):
    store.add(voice("Bystander", 7))
    leftovers, rounds = [], 0
    while rounds < 3 or not leftovers:  # until a kill has landed in the middle of a write
        rounds += 1
        with subprocess.Popen([sys.executable, "-c", WRITER, store.folder], stdout=subprocess.PIPE) as writer:
            confirmed = [int(writer.stdout.readline()) for _ in range(3)]
            while not list(store.folder.glob("*.partial"))[len(leftovers) :]:
                assert np.ptp(store.get("Ada").arrays["latent"]) == 0
            writer.kill()
            confirmed += map(int, writer.stdout)
        assert np.unique(store.get("Ada").arrays["latent"]).tolist() in ([confirmed[-1]], [confirmed[-1] + 1])
        assert sorted(found.name for found in store.scan()) == ["Ada", "Bystander"]
        leftovers = list(store.folder.glob("*.partial"))
    for path in store.folder.iterdir():
        os.utime(path, (time.time() - 4000,) * 2)
    store.add(voice("Next"))
    assert (len(list(store.folder.iterdir())), value(store, "Bystander")) == (3, 7)


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b"\x80\x3f", b"\x81\x3f", 1)],
    ids=["empty", "cut short", "one bit"],
)
def test_a_damaged_file_harms_no_other(store, damage):
    store.add(voice("Ada"))
    [file] = store.folder.iterdir()
    store.add(voice("Bo"))
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(UnavailableError, match="'Ada' is damaged"):
        store.get("Ada")
    assert {getattr(found, "name", None) for found in store.scan()} == {file.name, "Bo"}
    store.add(voice("Ada", 2), replace=True)
    assert value(store, "Ada") == 2


def test_a_later_format_is_named(store, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(record, "FORMAT", 3)
        store.add(voice("Ada"))
    with pytest.raises(UnavailableError, match="format 3, which needs a newer Tritone"):
        store.get("Ada")


def test_a_store_of_format_1_opens():
    found = Store(ROOT / "tests/stored/voices-1").get("Zoë")
    assert (found.name, found.checkpoint) == ("Zoë", "0123456789abcdef")
    assert found.arrays["gpt_cond_latent"].tolist() == [[0, 1, 2], [3, 4, 5]]
    assert found.arrays["speaker_embedding"].tolist() == [0.5, -0.5]


def test_the_fingerprints_recipe_stays():
    parts = ["gpt.conditioning_encoder", "gpt.conditioning_perceiver", "hifigan_decoder.speaker_encoder"]
    weights = {f"{part}.a.weight": torch.arange(600.0).view(2, -1) + n for n, part in enumerate(parts)}
    assert fingerprint(Weights(weights)) == "dedc01f48f357c81"


@pytest.mark.parametrize(
    ("part", "matters"),
    [
        ("conditioning_encoder", True),
        ("perceiver", True),
        ("speaker_encoder", True),
        ("waveform_decoder", False),
    ],
)
def test_the_fingerprint_follows_the_weights_that_make_a_voice(checkpoint, part, matters):
    weights = checkpoint.weights()
    tuned = Weights({name: tensor * 1.0001 if part in name else tensor for name, tensor in weights.items()})
    assert (fingerprint(tuned) != fingerprint(weights)) == matters
    assert fingerprint(Weights({name: t.half() for name, t in reversed(weights.items())})) == fingerprint(
        weights
    )
