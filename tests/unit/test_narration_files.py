"""What a narration writes: audio, captions and its progress. No server takes part."""

import shutil
import subprocess
import sys
import threading
import types
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest

from support import ROOT, snr
from tritone.cli.narration import concurrency, formats, output, progress, speaker
from tritone.cli.narration.narrator import Narrator
from tritone.cli.narration.parts import Part
from tritone.cli.narration.progress import Progress, Speech
from tritone_client import Audio, Cancelled, InvalidArgument, Unavailable, Voice

RATE = 24000
TAGS = {"title": "A Tale", "artist": "Anon"}
TONE = (0.3 * np.sin(np.arange(RATE) * 0.1) * np.hanning(RATE)).astype(np.float32)
PCM = Audio(TONE, RATE).pcm16()
BOOK = [
    (Part("", 0, ""), Speech(PCM, RATE, [("One\nline.", 0, 0.25), ("a <b> & c --> {\\d}", 0.5, 1)])),
    (Part("", 1.5, "Deux; été = #2"), Speech(b"", 0, [])),
    (Part("", 0.5, None), Speech(PCM, RATE, [("Été.", 0, 1)])),
]


@pytest.mark.parametrize(
    ("suffix", "codec", "decibels"),
    [
        (".wav", "pcm_s16le", 70),
        (".flac", "flac", 70),
        (".MP3", "mp3", 20),
        (".opus", "opus", 15),
        (".m4b", "aac", 20),
    ],
)
def test_each_format_holds_the_audio_on_time(tmp_path, suffix, codec, decibels):
    path = tmp_path / f"a: %d{suffix}"
    assert output.write(BOOK, path, None, TAGS) == 2.5
    with path.open("rb") as file, av.open(file) as container:
        assert container.streams.audio[0].codec.canonical_name == codec
        assert container.duration / av.time_base == pytest.approx(2.5, abs=0.1)
        resampler = av.AudioResampler("flt", "mono", RATE)
        frames = [out for frame in [*container.decode(audio=0), None] for out in resampler.resample(frame)]
    heard = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    expected = np.concatenate([TONE, np.zeros(RATE // 2), TONE])
    assert snr(heard[: len(expected)], expected) > decibels
    assert list(tmp_path.iterdir()) == [path]


def chapters_of(path):
    with av.open(path) as container:
        return [(c["metadata"]["title"], float(c["start"] * c["time_base"])) for c in container.chapters()]


def test_an_m4b_has_chapters_and_tags(tmp_path):
    output.write(BOOK, path := tmp_path / "a.m4b", None, TAGS)
    assert chapters_of(path) == [("A Tale", 0), ("Deux; été = #2", 1.5)]
    with av.open(path) as container:
        assert TAGS.items() <= container.metadata.items()


def test_more_chapters_than_a_nero_list_holds(tmp_path):
    book = [(Part("", 0, f"No. {n}"), Speech(PCM[: RATE // 10], RATE, [])) for n in range(300)]
    output.write(book, tmp_path / "a.m4b", None, TAGS)
    assert chapters_of(tmp_path / "a.m4b") == [(f"No. {n}", n / 20) for n in range(300)]


def test_captions(tmp_path):
    for name in "a.srt", "a.vtt":
        output.write(BOOK, tmp_path / "a.wav", tmp_path / name, TAGS)
    assert (tmp_path / "a.srt").read_bytes().decode() == (
        "1\n00:00:00,000 --> 00:00:00,250\nOne line.\n\n"
        "2\n00:00:00,500 --> 00:00:01,000\na <\u2060b> & c --\u2060> {\u2060\\d}\n\n"
        "3\n00:00:01,500 --> 00:00:02,500\nÉté.\n\n"
    )
    assert (tmp_path / "a.vtt").read_bytes().decode() == (
        "WEBVTT\n\n1\n00:00:00.000 --> 00:00:00.250\nOne line.\n\n"
        "2\n00:00:00.500 --> 00:00:01.000\na &lt;b&gt; &amp; c --&gt; {\\d}\n\n"
        "3\n00:00:01.500 --> 00:00:02.500\nÉté.\n\n"
    )


def test_caption_times_carry_into_hours(tmp_path):
    book = [(Part("", 0, ""), Speech(PCM, RATE, [("Late.", 3599.9996, 45296.789)]))]
    output.write(book, tmp_path / "a.wav", tmp_path / "a.srt", TAGS)
    assert "01:00:00,000 --> 12:34:56,789" in (tmp_path / "a.srt").read_text()


@pytest.mark.parametrize("name", ["a.wav", "a.m4b"])
def test_a_failure_midway_keeps_both_old_files(tmp_path, name):
    def failing():
        yield BOOK[0]
        raise Unavailable("gone")

    for path in (paths := (tmp_path / name, tmp_path / "a.srt")):
        path.write_bytes(b"earlier")
    with pytest.raises(Unavailable):
        output.write(failing(), *paths, TAGS)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"earlier"] * 2


def test_the_limit_of_a_wav_file(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "_WAV_BYTES", len(PCM) + 10)
    with pytest.raises(InvalidArgument, match="4 GiB"):
        output.write(BOOK, tmp_path / "a.wav", None, TAGS)


def test_without_pyav_only_wav_is_offered(tmp_path):
    script = "import sys; sys.modules['av'] = None; from tritone.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", script, "speak", "Hi.", "-o", tmp_path / "a.mp3"]
    assert "pip install av" in subprocess.run(command, capture_output=True, text=True, check=False).stderr


@pytest.fixture
def stored(tmp_path):
    return Progress(shutil.copytree(ROOT / "tests/stored/narration-1.wav.parts", tmp_path / "a.wav.parts"))


KEY = progress.key({"settings": "0", "text": "Voilà.", "seed": None})


def test_progress_of_format_1_opens(stored):
    assert stored.has(KEY)
    assert stored.load(KEY) == Speech(b"\x01\x00\xff\xff\x00\x40", 24000, [("Voilà.", 0, 0.000125)])


@pytest.mark.parametrize(
    ("voice", "name"),
    [("ada", "c6fffcf051f31934beeadc7a5d7ff5d1"), ([b"RIFF"], "59e4cfb3ffba325ded06199e4036b5b7")],
)
def test_a_part_keeps_the_name_that_the_first_release_gave_it(stored, voice, name):
    [path] = stored.files()
    path.rename(path.with_stem(name))
    computed = Voice(np.ones((2, 2), "<f4"), np.zeros(2, "<f4"), "abc")
    client = types.SimpleNamespace(clone=lambda *_, **__: computed)
    who = speaker.computed(client, "xtts", voice, {"trim_silence": True})
    assert Narrator(client, [Part("Voilà.", 0, None)], who, {"seed": 3}, stored).finished == {0}


@pytest.mark.parametrize("length", [0, 20, -1])
def test_a_part_cut_short_does_not_count(stored, length):
    [path] = stored.files()
    path.write_bytes(path.read_bytes()[:length])
    assert not stored.has(KEY)


def test_progress_from_a_later_release_is_refused(stored):
    [path] = stored.files()
    path.write_bytes(path.read_bytes().replace(b'"format": 1', b'"format": 3'))
    with pytest.raises(InvalidArgument, match="later release"):
        stored.has(KEY)


def test_one_writer_at_a_time_and_only_its_own_files_go(stored, tmp_path):
    (stored.folder / "mine.txt").touch()
    with progress.kept_for(tmp_path / "a.wav"):
        with pytest.raises(Unavailable, match="another command"), progress.kept_for(tmp_path / "a.wav"):
            pass
        assert stored.has(KEY)
    assert [path.name for path in stored.folder.iterdir()] == ["mine.txt"]


def test_the_pace_follows_the_server():
    now, limits = [0], []
    limiter = concurrency.AdaptiveLimit(lambda: now[0])
    for number, seconds in enumerate([60] * 3 + [1] * 70 + [20] * 3 + [60] * 70):
        with limiter.slot(number):
            now[0] += seconds
        limits.append(limiter.limit)
    assert [limits[at] for at in (2, 3, 72, 75, 76, -1)] == [1, 2, 64, 64, 63, 1]


@pytest.mark.parametrize(("characters", "limit"), [(1000, 9), (20, 2)])
def test_a_long_part_that_is_quick_makes_room_for_many_and_a_title_does_not(characters, limit):
    limiter = concurrency.AdaptiveLimit(iter([0, 1]).__next__)
    with limiter.slot(0, characters):
        pass
    assert limiter.limit == limit


def test_turns_overlap_and_none_starts_after_a_failure():
    limiter, together = concurrency.AdaptiveLimit(lambda: 0), threading.Barrier(2, timeout=60)

    def work(number):
        with limiter.slot(number):
            if number:
                together.wait()
                raise Unavailable("gone")

    with ThreadPoolExecutor(4) as pool:
        jobs = [pool.submit(work, number) for number in reversed(range(4))]
    assert [type(job.exception()) for job in jobs] == [Cancelled, Unavailable, Unavailable, type(None)]
