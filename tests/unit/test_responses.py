"""A speech's responses join up to its audio, however it was cut into chunks."""

import asyncio
import base64
import threading
from types import SimpleNamespace

import numpy as np
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from support import snr
from support.gateway import decoded
from tritone.audio.encode_stream import Encoder
from tritone.backends import compat, responses
from tritone.serving.metrics import Metrics
from tritone.serving.speech_metrics import RequestTimer, SpeechMetrics
from tritone.serving.timeline import Chunk

SAMPLES = np.float32(np.sin(np.arange(30_000) / 9) / 2)
CUTS = st.lists(st.integers(0, len(SAMPLES)), max_size=12).map(sorted)
STEPS = SimpleNamespace(sample_rate=24000, live=True, outputs=lambda chunk: {"audio": chunk.audio})


def answers(kind, cuts, *arguments):
    async def run():
        made, (*parts, last) = (
            kind(STEPS, RequestTimer(SpeechMetrics(Metrics())), *arguments),
            np.split(SAMPLES, cuts),
        )
        return [await made.of(chunk) for chunk in (*map(Chunk, parts), Chunk(last, last=True))]

    return asyncio.run(run())


@settings(max_examples=30)
@given(CUTS)
def test_each_response_is_base64_by_itself_and_together_they_are_one_file(cuts):
    parts = [each["audio_base64"][0] for each in answers(responses.EncodedResponses, cuts, "flac")]
    file = b"".join(base64.b64decode(part, validate=True) for part in parts)
    assert snr(decoded(file, "flac")[0], SAMPLES) > 80


def test_encoding_leaves_the_event_loop_free(monkeypatch):
    threads, write = [], Encoder._write
    monkeypatch.setattr(
        Encoder,
        "_write",
        lambda *given, last: threads.append(threading.current_thread()) or write(*given, last),
    )
    answers(responses.EncodedResponses, [100], "mp3")
    assert threads and threading.current_thread() not in threads


@settings(max_examples=50)
@given(CUTS)
def test_overlapping_chunks_repeat_exactly_what_a_cross_fade_takes_away(cuts):
    chunks = [each["waveform"][0] for each in answers(compat._Waveforms, cuts, 16000, 1600)]
    audio, *later = filter(len, chunks)
    for chunk in later:
        assert len(chunk) >= 3200 and np.array_equal(chunk[:1600], audio[-1600:])
        audio = np.concatenate([audio, chunk[1600:]])
    expected = soxr.resample(SAMPLES, 24000, 16000)
    assert snr(audio[: len(expected)], expected) > 80
    assert len(audio) < len(expected) + 1600 and not audio[len(expected) :].any()
