"""`tritone speak` with a stand-in for the client, whose audio shows what was asked of it."""

import zlib

import av
import numpy as np

from tritone.cli import launch, main
from tritone.text import pronunciation, segments
from tritone_client import Audio, InvalidArgument, NotFound, Segment, Voice, Word

RATE = 24000


class FakeClient:
    """It cuts text as the server does. A segment is noise that its reading, seed and place decide."""

    def __init__(self):
        self.requests = []
        self.samples_per_character = 24
        self.has_word_times = True
        self.before = lambda text: None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def close(self):
        pass

    def clone(self, voice, **_):
        if voice == "nobody":
            raise NotFound("there is no voice 'nobody'")
        mark = zlib.crc32(repr(voice).encode()) % 1000
        return Voice(np.full((1, 1), mark, "<f4"), np.zeros(1, "<f4"), "weights")

    def speak(self, text, *, voice, seed, language="en", pronunciations="", speed=1, **others):
        self.before(text)
        if speed > 4:
            raise InvalidArgument("speed must be at most 4")
        if others.get("word_timestamps") and not self.has_word_times:
            raise InvalidArgument("the model xtts has no input 'word_timestamps'")
        self.requests.append((text, seed))
        samples, times = np.zeros(0, np.float32), []
        found = segments.segments(text, language, pronunciation.parse(pronunciations))
        for number, segment in enumerate(found):
            mark = repr((segment.reading, seed, number, voice.gpt_cond_latent.item())).encode()
            length = self.samples_per_character * len(segment.reading)
            sound = np.random.default_rng(zlib.crc32(mark)).uniform(0.01, 0.2, length).astype(np.float32)
            before, after = round(segment.pause_before * RATE), round(segment.pause * RATE)
            start = len(samples) + before
            times.append(Segment(segment.written, start / RATE, (start + length) / RATE))
            samples = np.concatenate([samples, np.pad(sound, (before, after))])
        words = [word for each in times for word in words_of(each)] if others.get("word_timestamps") else []
        return Audio(samples, RATE, tuple(times), words=words)


def words_of(segment):
    """Ever slower, so unlike any estimate from their lengths."""
    texts = segment.text.split()
    edges = segment.start + (segment.end - segment.start) * np.linspace(0, 1, len(texts) + 1) ** 2
    return list(map(Word, texts, edges[:-1].tolist(), edges[1:].tolist()))


def cues_of(path):
    """Each cue's text, start and end, as FFmpeg reads them."""
    with av.open(str(path)) as file:
        return [
            (bytes(cue).decode(), *(float(at * cue.time_base) for at in (cue.pts, cue.pts + cue.duration)))
            for cue in file.demux()
            if cue.size
        ]


class Command:
    def __init__(self, client, capsys):
        self.client, self._capsys = client, capsys

    def __call__(self, *args, status=0):
        """The texts that were spoken. What it printed is then in `out` and `err`."""
        self.client.requests.clear()
        found = main(["speak", "--url=127.0.0.1:1", *args])
        self.out, self.err = self._capsys.readouterr()
        assert found == status, self.err
        return sorted(text for text, _ in self.client.requests)


def command_fixture(tmp_path, monkeypatch, capsys):
    """The command, run in an empty folder."""
    client = FakeClient()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(launch, "Client", lambda url, prefix: client)
    return Command(client, capsys)


def decoded(path):
    """A file's samples, from -1 to 1, and their rate."""
    with av.open(str(path)) as file:
        rate, resampler = file.streams.audio[0].rate, av.AudioResampler("flt")
        frames = [out for frame in [*file.decode(audio=0), None] for out in resampler.resample(frame)]
        return np.concatenate([frame.to_ndarray()[0] for frame in frames]), rate


def sounds(samples, rate=RATE, floor=0.001):
    """When each stretch of sound starts and ends, between silences of 0.1 s or more."""
    loud = np.flatnonzero(abs(samples) > floor)
    gaps = np.flatnonzero(np.diff(loud) > rate / 10)
    starts, ends = np.r_[loud[0], loud[gaps + 1]], np.r_[loud[gaps], loud[-1]] + 1
    return list(zip(starts / rate, ends / rate, strict=True))
