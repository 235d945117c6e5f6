"""`tritone speak` on long texts, against a real server."""

import contextlib
import dataclasses
import functools
import io
import os
import pty
import signal
import subprocess
import sys
import termios
import types

import av
import numpy as np
import pytest
import soundfile

from support import eventually, joined, recording, sentence, snr
from support.narration import cues_of
from tritone.cli.narration import parts, plain, speaker
from tritone.cli.narration.narrator import Narrator
from tritone.cli.narration.progress import Progress
from tritone_client import Client, InvalidArgument

RATE = 24000


@pytest.fixture
def start(server, tmp_path):
    def start(*args, **options):
        command = [sys.executable, "-m", "tritone_client", "speak", "--url", server.address.grpc_url]
        options = {"stderr": subprocess.PIPE, "text": True} | options
        return subprocess.Popen([*command, "--seed=0", *args], cwd=tmp_path, **options)

    return start


@pytest.fixture
def speak(start):
    def speak(*args, status=0, **options):
        with start(*args, **options) as process:
            messages = process.stderr.read()
        assert process.returncode == status, messages
        return messages

    return speak


def write_book(folder, chapters):
    titles = tuple(sentence(9 * number) for number in range(chapters))
    (folder / "book.md").write_text("".join(f"# {title}\n\n" for title in titles))
    return titles


@functools.cache
def expected_audio(client, texts, live=False):
    gap = np.zeros(round(parts.CHAPTER_PAUSE * RATE))
    call = client.stream if live else lambda text, seed: [client.speak(text, seed=seed)]
    spoken = [joined(call(f"# {text}", seed=number)) for number, text in enumerate(texts)]
    return np.concatenate([piece for samples in spoken for piece in (gap, samples)][1:])


def test_a_book_with_chapters_captions_and_a_bar(start, client, tmp_path):
    book = "---\ndraft: true\n---\n# Café\r\n\r\nIt is *5* km\r\naway.\r\n\r\n# End\r\n"
    (tmp_path / "book.md").write_bytes(book.encode("utf-16"))
    terminal, stderr = pty.openpty()
    termios.tcsetwinsize(stderr, (24, 100))
    with start("-f", "book.md", "-o", "a.m4b", "--captions", "a.srt", stderr=stderr) as process:
        os.close(stderr)
        shown = b""
        with contextlib.suppress(OSError), os.fdopen(terminal, "rb", buffering=0) as screen:
            while data := screen.read(4096):
                shown += data
    assert process.returncode == 0, shown
    assert b"100%" in shown

    first = client.speak("# Café\n\nIt is 5 km away.", seed=0, word_timestamps=True)
    [end] = client.speak("# End", seed=1, word_timestamps=True).words
    second_starts = first.seconds + parts.CHAPTER_PAUSE
    with av.open(tmp_path / "a.m4b") as audio:
        chapters = {c["metadata"]["title"]: float(c["start"] * c["time_base"]) for c in audio.chapters()}
    assert chapters == pytest.approx({"Café": 0, "End": second_starts}, abs=0.002)
    cues, (title, *words) = cues_of(tmp_path / "a.srt"), first.words
    assert [text for text, _, _ in cues] == ["Café", "It is 5 km away.", "End"]
    expected = [title.start, title.end, words[0].start, words[-1].end]
    expected += [second_starts + end.start, second_starts + end.end]
    assert [time for _, *both in cues for time in both] == pytest.approx(expected, abs=0.002)
    assert first.segments[1].start - first.segments[0].end == pytest.approx(parts.PARAGRAPH_PAUSE, abs=0.002)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.m4b", "a.srt", "book.md"]


@pytest.mark.parametrize("interruption", [signal.SIGKILL, signal.SIGINT])
def test_resuming(start, speak, client, tmp_path, interruption):
    titles = write_book(tmp_path, 5)
    (tmp_path / "a.wav").write_bytes(b"earlier")
    kept = Progress(tmp_path / "a.wav.parts")
    with start("-f", "book.md", "-o", "a.wav") as process:
        eventually(kept.files)
        process.send_signal(interruption)
        assert ("again to resume" in process.stderr.read()) == (interruption == signal.SIGINT)
    assert (tmp_path / "a.wav").read_bytes() == b"earlier"

    # Turned upside down, a kept part cannot be mistaken for one that was spoken again.
    finished = [kept.load(path.stem) for path in kept.files()]
    for path, speech in zip(kept.files(), finished, strict=True):
        kept.save(path.stem, speech._replace(pcm=(-np.frombuffer(speech.pcm, "<i2")).tobytes()))
    assert 0 < len(finished) < 5
    assert f"{len(finished)} of 5 parts" in speak("-f", "book.md", "-o", "a.wav")

    audio = soundfile.read(tmp_path / "a.wav", dtype="int16")[0].tobytes()
    for speech in finished:
        inverted = (-np.frombuffer(speech.pcm, "<i2")).tobytes()
        assert audio.count(inverted) == 1
        audio = audio.replace(inverted, speech.pcm)
    assert snr(np.frombuffer(audio, "<i2") / 32767, expected_audio(client, titles)) > 50
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.wav", "book.md"]


def test_a_part_serves_only_its_own_text_voice_and_settings(server, client, tmp_path):
    def narrator(client, text="Chapter 1\n\nChapter 2", voice="noise-1", cloning=(), **options):
        pieces, options = parts.split(plain.read(text)), {"max_tokens": 3, **options}
        return Narrator(
            client,
            pieces,
            speaker.computed(client, "xtts", voice, dict(cloning)),
            options,
            Progress(tmp_path),
        )

    for voice in "noise-1", [recording()]:
        with Client(server.address.grpc_url) as own:
            list(narrator(own, voice=voice).speak())
        assert narrator(client, voice=voice).finished == {0, 1}
    assert narrator(client, "Chapter 1\n\nChapter 3").finished == {0}
    for change in (
        {"voice": "noise-2"},
        {"voice": [recording(pitch=200)]},
        {"voice": [recording()], "cloning": {"trim_silence": True}},
        {"language": "de"},
        {"speed": 1.1},
        {"seed": 0},
        {"pronunciations": "Chapter = part"},
    ):
        assert narrator(client, **change).finished == set(), change

    # The same name, for another voice or on other weights.
    first = client.clone("noise-1")
    assert first.checkpoint
    for other in client.clone("noise-2"), dataclasses.replace(first, checkpoint="other"):
        assert narrator(types.SimpleNamespace(clone=lambda _, model, voice=other: voice)).finished == set()


def test_a_refused_part_ends_the_narration_with_its_cause(server, tmp_path):
    pieces = parts.split(plain.read("Chapter 1\n\n" * 50))
    with Client(server.address.grpc_url) as own, pytest.raises(InvalidArgument, match="speed"):
        list(
            Narrator(
                own, pieces, speaker.computed(own, "xtts", "", {}), {"speed": 99}, Progress(tmp_path)
            ).speak()
        )


def test_text_that_is_all_markup(speak, client, tmp_path):
    assert "nothing to say" in speak("<div></div>", "-o", "a.wav", status=1)
    speak("<div></div>\n\nChapter 1", "-o", "a.wav", "--captions", "a.vtt")
    assert (tmp_path / "a.vtt").read_text().count("-->") == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.vtt", "a.wav"]


def test_options_reach_the_server(speak, client, tmp_path):
    quiet, rate = soundfile.read(io.BytesIO(recording(4)))
    soundfile.write(voice := tmp_path / "me.wav", np.pad(quiet / 10, rate), rate)
    (tmp_path / "words.txt").write_bytes("Zoë = zo ee\r\n".encode("cp1252"))
    flags = "--voice=me.wav", "--trim-silence", "--level-loudness", "--pronunciations=words.txt"
    speak("Hi, Zoë.", "-o", "a.wav", *flags)
    expected = client.speak("Hi, zo ee.", voice=voice, trim_silence=True, level_loudness=True, seed=0)
    assert snr(soundfile.read(tmp_path / "a.wav")[0], expected.samples) > 50


def with_player(folder, script):
    (folder / "bin").mkdir(exist_ok=True)
    (folder / "bin/aplay").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "bin/aplay").chmod(0o755)
    return os.environ | {"PATH": f"{folder / 'bin'}:{os.environ['PATH']}", "TRITONE_PLAYER": "aplay"}


@pytest.mark.parametrize("flags", [[], ["-o", "a.wav"]])
def test_play(speak, client, tmp_path, flags):
    titles = write_book(tmp_path, 2)
    speak("-f", "book.md", "--play", *flags, env=with_player(tmp_path, 'echo "$@" > flags; cat > heard'))
    assert f"-r {RATE}" in (tmp_path / "flags").read_text()
    heard = np.fromfile(tmp_path / "heard", "<i2")
    assert snr(heard / 32767, expected_audio(client, titles, live=True)) > 50
    assert not flags or np.array_equal(soundfile.read(tmp_path / "a.wav", dtype="int16")[0], heard)


def test_a_part_is_heard_before_it_ends(client):
    class Ear:
        def play(self, pcm, rate):
            heard.append(pcm)

    heard = []
    who = speaker.computed(client, "xtts", "", {})
    narrator = Narrator(client, parts.split(plain.read("Hello.")), who, {"min_tokens": 80}, None)
    [(_, speech)] = narrator.play(Ear())
    assert b"".join(heard) == speech.pcm
    assert len(heard[0]) < len(speech.pcm)


def test_a_player_that_fails_or_is_missing(speak, tmp_path):
    assert "aplay stopped with status 3" in speak(
        "Hi.", "--play", env=with_player(tmp_path, "exit 3"), status=1
    )
    assert "needs one of these programs" in speak("Hi.", "--play", env=os.environ | {"PATH": ""}, status=1)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "-o OUT"),
        (["-o", "a.aiff"], ".m4b"),
        (["-o", "gone/a.wav"], "gone does not exist"),
        (["-o", "a.wav", "--captions", "a.txt"], ".vtt"),
        (["--play", "--captions", "a.srt"], "needs -o"),
    ],
)
def test_a_bad_command_writes_nothing(speak, tmp_path, flags, cause):
    assert cause in speak("Hi.", *flags, status=1)
    assert list(tmp_path.iterdir()) == []
