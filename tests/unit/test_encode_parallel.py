"""A recording that was encoded in runs, against the same one from one encoder."""

import contextlib
import io
import subprocess
import sys

import av
import numpy as np
import psutil
import pytest

from tritone.audio import encode_parallel
from tritone.audio.encode import FORMATS, Encoded
from tritone.audio.encode_parallel import ParallelEncoded
from tritone.cli.narration import formats
from tritone.core.errors import TritoneError

RATE = 24_000
TAGS = {"title": "Ünïcode", "artist": "Someone"}
LOSSY = [".m4b", ".mp3", ".opus"]


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    monkeypatch.setattr(encode_parallel, "_RUN_SECONDS", 4)


@pytest.fixture
def workers(monkeypatch):
    """The process of every worker that is started."""
    started = []

    class Recorded(encode_parallel.Worker):
        def __init__(self, codec):
            super().__init__(codec)
            started.append(psutil.Process(self._process.pid))

    monkeypatch.setattr(encode_parallel, "Worker", Recorded)
    return started


def recording(rate=RATE):
    """Gliding tones, which no shift maps onto themselves. One sentence is longer than two runs."""
    sentences = []
    for number, seconds in enumerate([1.7, 2.6, 8.3, 0.9, 1.9, 1.3, 2.9, 1.0001]):
        time = np.arange(round(seconds * rate)) / rate
        phase = 2 * np.pi * (120 + 17 * number + 20 * time) * time
        voice = sum(np.sin(n * phase) / n for n in range(1, 6)) * (0.7 + 0.3 * np.sin(9 * time))
        sentences += [np.zeros(round(0.7 * rate)), 8000 * voice]
    return np.concatenate(sentences[1:]).astype("<i2")


def encode(writer, suffix, samples, rate=RATE, chapters=(), **options):
    file = io.BytesIO()
    with contextlib.closing(writer(file, FORMATS[suffix], rate, TAGS, **options)) as encoder:
        for piece in np.array_split(samples, 7):
            encoder.write(piece.tobytes())
        encoder.finish(list(chapters))
    return file.getvalue()


def decode(data, rate=RATE):
    with av.open(io.BytesIO(data)) as file:
        resampler = av.AudioResampler("flt", "mono", rate)
        frames = [out for frame in [*file.decode(audio=0), None] for out in resampler.resample(frame)]
        return 32768 * np.concatenate([frame.to_ndarray()[0] for frame in frames]), file.duration


def errors(decoded, source):
    """The root mean square error of every 512 samples."""
    count = len(source) // 512 * 512
    return np.sqrt(((decoded[:count] - source[:count]).reshape(-1, 512) ** 2).mean(1))


@pytest.mark.parametrize(("suffix", "rate"), [*((suffix, RATE) for suffix in LOSSY), (".opus", 22_050)])
def test_runs_are_as_long_and_as_close_to_the_source_as_one_encoders_file(suffix, rate, workers):
    source = recording(rate)
    one, one_duration = decode(encode(Encoded, suffix, source, rate), rate)
    runs, duration = decode(encode(ParallelEncoded, suffix, source, rate, workers=2), rate)
    assert len(workers) == 2
    assert (len(runs), duration) == (len(one), one_duration)
    expected, found = errors(one, source), errors(runs, source)
    assert np.linalg.norm(found) < 1.1 * np.linalg.norm(expected)
    # A fault at a cut lasts a frame or two, so each block is held against its neighbours in the other file.
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(expected, 8), 17).max(1)
    assert (found <= 2 * nearby + 30).all()
    assert not any(worker.is_running() for worker in workers)


@pytest.mark.parametrize("suffix", LOSSY)
def test_tags_and_chapters_survive(suffix, workers):
    source = recording()[: 9 * RATE]
    chapters = [("One", 0, 4 * RATE), ("Two", 4 * RATE, len(source))]
    with av.open(io.BytesIO(encode(ParallelEncoded, suffix, source, chapters=chapters, workers=1))) as file:
        assert TAGS.items() <= (file.metadata | file.streams.audio[0].metadata).items()
        found = [(each["metadata"]["title"], each["start"] * each["time_base"]) for each in file.chapters()]
    assert workers
    assert found == ([("One", 0), ("Two", 4)] if suffix == ".m4b" else [])


@pytest.mark.parametrize("suffix", LOSSY)
def test_a_short_recording_starts_no_process(suffix, workers):
    source, file = recording()[:RATE], io.BytesIO()
    with contextlib.closing(formats.writer(file, suffix, RATE, TAGS)) as writer:
        assert isinstance(writer, ParallelEncoded)
        writer.write(source.tobytes())
        writer.finish([])
    assert not workers
    np.testing.assert_array_equal(decode(file.getvalue())[0], decode(encode(Encoded, suffix, source))[0])


def test_a_worker_that_dies_is_an_error_and_the_others_go_too(workers):
    with contextlib.closing(ParallelEncoded(io.BytesIO(), FORMATS[".m4b"], RATE, {}, workers=2)) as writer:
        writer.write(recording()[: 12 * RATE].tobytes())
        workers[0].kill()
        with pytest.raises(TritoneError, match="an audio encoder stopped with status -9"):
            writer.write(recording().tobytes())
            writer.finish([])
    assert len(workers) == 2
    assert not any(worker.is_running() for worker in workers)


def test_a_worker_ends_in_silence_when_its_owner_is_killed():
    owner = """
import os
from tritone.audio.encode_worker import Codec, Worker
worker = Worker(Codec("aac", "fltp", 64000, 24000, 24000, {}))
assert worker.submit(bytes(48000), False).result()
os.kill(os.getpid(), 9)
"""
    # The worker shares the owner's standard error, so this returns only when both have ended.
    ended = subprocess.run([sys.executable, "-c", owner], stderr=subprocess.PIPE, timeout=60)
    assert (ended.returncode, ended.stderr) == (-9, b"")
