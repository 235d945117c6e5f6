"""What a shop gets: a file for each chapter, at the rates and the level asked for, with tags and a cover."""

import io
import tracemalloc
from pathlib import Path

import av
import numpy as np
import pytest
import soxr
from PIL import Image

from support import DATA
from support.narration import RATE, command_fixture, decoded, sounds
from tritone.audio import encode_cover, encode_parallel
from tritone.cli import inputs
from tritone.cli.narration import output
from tritone.cli.narration.document import Chapter, Cover, Document, Footnote
from tritone.cli.narration.mastering import Level, Mastering
from tritone.cli.narration.parts import Part
from tritone.cli.narration.progress import Speech
from tritone_client import Audio

command = pytest.fixture(command_fixture)

TITLES = ["../One: a\x1b[31m\x07 start", "Two\x00\x85\u202efold"]


def picture(kind):
    Image.new("RGB", (30, 41), "red").save(file := io.BytesIO(), kind)
    return file.getvalue()


@pytest.fixture
def book(monkeypatch):
    """What any file is read as."""
    chapters = [Chapter(TITLES[0], ["First.", Footnote("A note.")]), Chapter(TITLES[1], ["Second."])]
    document = Document(chapters, "A\x08 Tale", "An\x9bon\ud800", cover=Cover(picture("JPEG"), "image/jpeg"))
    monkeypatch.setattr(inputs, "content", lambda *_: document)
    return document


def syllables(seconds=6, peak=0.3):
    """Bursts of a buzz, with a few far louder ones: a gain alone cannot give both a level and a peak."""
    time = np.arange(round(seconds * RATE)) / RATE
    buzz = sum(np.cos(2 * np.pi * 130 * n * time) / n for n in range(1, 40))
    samples = buzz * np.sin(np.pi * 4 * time) ** 2 * np.where(time % 3 < 0.25, 4, 1)
    return (peak * samples / abs(samples).max()).astype(np.float32)


def say(command, *recordings):
    """Each request gets the next recording."""
    waiting = list(recordings)
    command.client.speak = lambda text, **_: Audio(waiting.pop(0), RATE)


def decibels(amplitude):
    return 20 * np.log10(amplitude)


def tags_and_cover(path):
    with av.open(str(path)) as file:
        covers = [bytes(next(file.demux(stream))) for stream in file.streams.video]
        assert all(stream.disposition & stream.disposition.attached_pic for stream in file.streams.video)
        return file.metadata | file.streams.audio[0].metadata, covers


def read_speech():
    if not (files := sorted((DATA / "ljspeech").glob("*.flac"))):
        pytest.skip("needs the LJ Speech recordings")
    return np.concatenate([soxr.resample(*decoded(file), RATE) for file in files[:3]])


@pytest.mark.parametrize("source", [syllables, read_speech])
def test_the_acx_preset_meets_acx(command, book, source, monkeypatch, record_property):
    monkeypatch.setattr(encode_parallel, "_RUN_SECONDS", 4)
    samples = source() / abs(source()).max()
    say(command, samples * 0.02, samples)
    command("-fbook.epub", "-oout", "--preset=acx")
    files = sorted(Path("out").iterdir())
    assert len(files) == 2
    for path in files:
        heard, rate = decoded(path)
        rms, true_peak = decibels(np.sqrt(np.mean(heard**2))), decibels(abs(soxr.resample(heard, 1, 4)).max())
        record_property(path.name[:2], f"{rms:.2f} dB RMS, {true_peak:.2f} dB true peak")
        assert -21 < rms < -19 and true_peak < -3
        found = sounds(heard, rate)
        assert 0.98 <= found[0][0] < 1.1 and 1.98 <= len(heard) / rate - found[-1][1] < 2.2
        with av.open(str(path)) as file:
            stream = file.streams.audio[0]
            assert (stream.codec.canonical_name, rate, stream.channels) == ("mp3", 44100, 1)
            # A frame of 1,152 samples at a constant 192 kbit/s.
            assert {packet.size for packet in file.demux(stream) if packet.size} == {626, 627}


@pytest.mark.parametrize("peak", [0.01, 0.9])
def test_loudness_is_in_lufs(command, peak):
    """By ITU-R BS.1770, a full-scale sine of 997 Hz in one channel is -3.01 LUFS, and silence is left out."""
    tone = peak * np.sin(2 * np.pi * 997 * np.arange(20 * RATE) / RATE)
    say(command, np.pad(tone, (0, 20 * RATE)).astype(np.float32))
    command("Hi.", "-oa.wav", "--loudness=-16")
    assert decibels(abs(decoded("a.wav")[0]).max()) == pytest.approx(-16 + 3.01, abs=0.25)


def test_a_level_that_needs_the_limiter_and_one_that_cannot_be_reached(command):
    say(command, syllables(), np.pad(syllables(0.25), 30 * RATE), np.zeros(RATE, np.float32))
    command("Hi.", "-oa.wav", "--rms=-18")
    heard, _ = decoded("a.wav")
    assert decibels(np.sqrt(np.mean(heard**2))) == pytest.approx(-18, abs=0.2)
    assert decibels(abs(heard).max()) == pytest.approx(-1.5, abs=0.01) and len(heard) == 6 * RATE
    for _ in range(2):
        command("Hi.", "-oa.wav", "--rms=-18")
        assert "too little speech for -18" in command.err


def test_levelling_holds_no_more_memory_for_a_longer_recording(tmp_path):
    spoken = Part("", 0.5, None), Speech(Audio(syllables(10), RATE).pcm16(), RATE, [])
    tracemalloc.start()
    seconds = output.write([spoken] * 60, tmp_path / "a.wav", None, {}, Mastering(level=Level(-30, "dB RMS")))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * RATE * seconds / 3


@pytest.mark.parametrize(
    ("flags", "rate", "kilobits"),
    [
        (["-oa.wav", "--sample-rate=8000"], 8000, 128),
        (["-oa.mp3", "--bit-rate=96k"], 24000, 96),
        (["-oa.mp3", "--bit-rate=320"], 44100, 320),
        (["-oa.mp3", "--preset=acx", "--bit-rate=256000"], 44100, 256),
        (["-oa.m4b", "--sample-rate=44100", "--bit-rate=128"], 44100, 128),
        (["-oa.opus", "--bit-rate=96"], 48000, 96),
    ],
)
def test_rates(command, flags, rate, kilobits):
    say(command, np.random.default_rng(0).uniform(-0.2, 0.2, 6 * RATE).astype(np.float32))
    command("Hi.", *flags)
    [path] = Path().iterdir()
    heard, found = decoded(path)
    seconds = 9 if "--preset=acx" in flags else 6
    assert found == rate and len(heard) / rate == pytest.approx(seconds, abs=0.05)
    assert path.stat().st_size * 8 / 1000 / seconds == pytest.approx(kilobits, rel=0.25)


@pytest.mark.parametrize("kind", ["mp3", "m4b", "flac", "opus"])
def test_a_file_for_each_chapter_with_clean_tags_and_the_cover(command, book, kind):
    command("-fbook.epub", "-oout", "--split-chapters", f"--format={kind}", "--captions=srt")
    stems = "01 _One_ a[31m start", "02 Two fold"
    names = {f"{stem}.{suffix}" for stem in stems for suffix in (kind, "srt")}
    assert {path.name for path in Path("out").iterdir()} == names
    tags, covers = tags_and_cover(f"out/{stems[1]}.{kind}")
    assert {"title": "Two fold", "album": "A Tale", "artist": "Anon", "track": "2/2"}.items() <= tags.items()
    assert covers == [book.cover.data]
    assert Path(f"out/{stems[1]}.srt").read_text().startswith("1\n00:00:00,000 --> 00:00:00,007\nSecond.")


def test_an_m4b_with_a_cover_and_another_rate_keeps_its_chapters(command, book, monkeypatch):
    monkeypatch.setattr(encode_parallel, "_RUN_SECONDS", 4)
    say(command, syllables(), syllables())
    command("-fbook.epub", "-oa.m4b", "--sample-rate=44100")
    with av.open("a.m4b") as file:
        found = [(each["metadata"]["title"], each["start"] * each["time_base"]) for each in file.chapters()]
    assert found == [("../One: a[31m start", 0), ("Two fold", 7.5)]
    assert tags_and_cover("a.m4b")[1] == [book.cover.data]


def test_a_chosen_chapter_keeps_its_number_and_footnotes_can_be_skipped(command, book):
    assert command("-fbook.epub", "-o.", "--split-chapters", "--chapters=2") == ["Second."]
    assert [path.name for path in Path().iterdir()] == ["02 Two fold.wav"]
    assert command("-fbook.epub", "-oa.wav") == ["First.\n\nA note.", "Second."]
    assert command("-fbook.epub", "-oa.wav", "--skip-footnotes") == ["First.", "Second."]
    assert "footnotes left out: 1" in command.err


@pytest.mark.parametrize("kind", ["PNG", "GIF", "WEBP"])
def test_other_pictures_become_png(kind):
    image = Image.open(io.BytesIO(encode_cover.picture(picture(kind)).data))
    assert (image.format, image.size) == ("PNG", (30, 41))
    assert image.getpixel((9, 9)) == pytest.approx((255, 0, 0), abs=5)


@pytest.mark.parametrize("data", [b"<svg/>", picture("PNG")[:30], b"RIFF....WAVE", b""], ids=len)
def test_a_bad_cover_does_not_cost_the_book(command, book, data):
    book.cover = Cover(data, "image/png")
    command("-fbook.epub", "-oa.mp3")
    assert "The cover is left out" in command.err and tags_and_cover("a.mp3")[1] == []
    Path("own.png").write_bytes(picture("PNG"))
    command("-fbook.epub", "-oa.m4b", "--cover=own.png")
    assert tags_and_cover("a.m4b")[1] == [picture("PNG")]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["-oa.wav", "--preset=acx"], "writes .mp3 files"),
        (["-oa.mp3", "--split-chapters"], "need a folder"),
        (["-ogone/out", "--split-chapters"], "gone does not exist"),
        (["-oout", "--split-chapters", "--captions=a.srt"], "--captions srt"),
        (["-oout", "--split-chapters", "--chapters=5"], "not within"),
        (["-oa.wav", "--format=mp3"], "is for a folder"),
        (["-oa.flac", "--bit-rate=64"], "lossless"),
        (["-oa.mp3", "--bit-rate=192", "--sample-rate=24000"], "144, 160 kbit/s"),
        (["-oa.mp3", "--bit-rate=100"], "96, 112"),
        (["-oa.mp3", "--sample-rate=44"], "44100"),
        (["-oa.mp3", "--loudness=16"], "from -40 to -10 LUFS"),
        (["-oa.mp3", "--rms=nan"], "from -40 to -10 dB RMS"),
        (["-oa.mp3", f"--cover={__file__}"], "not a JPEG"),
        (["-oa.wav", f"--cover={__file__}"], "cannot hold a cover"),
        (["--play", "--loudness=-16"], "--loudness needs -o"),
        (["--play", "--keep"], "need -o"),
    ],
)
def test_a_bad_flag_speaks_and_writes_nothing(command, tmp_path, flags, cause):
    assert command("Hi.", *flags, status=1) == []
    assert cause in command.err
    assert list(tmp_path.iterdir()) == []
