"""Audio that is encoded chunk by chunk is what one pass would give."""

import asyncio
import io

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from support import recording, snr
from support.gateway import decoded, likeness, pcm
from tritone.audio.encode_stream import Encoder, Encoding
from tritone.server.gateway.encoding import RATES, streamed, whole
from tritone_client import Audio

SAMPLES = soundfile.read(io.BytesIO(recording(0.6, rate=24000)), dtype="float32")[0]
CUTS = st.lists(st.integers(0, len(SAMPLES)), max_size=12).map(sorted)


def encoded(encoding, cuts=(), samples=SAMPLES, at_once=False):
    encoder = Encoder(encoding, 24000, at_once)
    return b"".join(map(encoder.write, np.split(samples, cuts))) + encoder.finish()


@given(CUTS, st.sampled_from(RATES))
def test_resampling_leaves_no_trace_of_the_joins(cuts, rate):
    actual, expected = pcm(encoded(Encoding("pcm", rate), cuts)), soxr.resample(SAMPLES, 24000, rate)
    assert actual.shape == expected.shape
    assert np.abs(actual - expected).max() < 1 / 32767


@settings(max_examples=30)
@given(CUTS, st.sampled_from(["mulaw", "mp3", "aac", "flac", "opus"]))
def test_a_codec_leaves_no_trace_of_the_joins(cuts, kind):
    chunked, at_once = (decoded(encoded(Encoding(kind), each), kind)[0] for each in (cuts, []))
    assert snr(chunked, at_once) > 60


def test_mulaw_is_g711_by_another_decoder():
    data = io.BytesIO(encoded(Encoding("mulaw"), [100, 2048, 9001]))
    samples, _ = soundfile.read(data, format="RAW", subtype="ULAW", samplerate=8000, channels=1)
    assert snr(samples, soxr.resample(SAMPLES, 24000, 8000)) > 33


def test_what_a_telephone_cannot_carry_does_not_fold_back():
    whistle = (0.5 * np.sin(2 * np.pi * 5000 / 24000 * np.arange(12000))).astype(np.float32)
    assert np.abs(pcm(encoded(Encoding("pcm", 8000), [5000], whistle))[200:-200]).max() < 1e-3


@pytest.mark.parametrize("kind", ["mp3", "opus", "aac", "flac", "wav"])
def test_every_format_at_every_rate(kind):
    for rate in RATES:
        samples, found, _ = decoded(encoded(Encoding(kind, rate), [2048]), kind)
        assert found == (48000 if kind == "opus" else rate)
        lead = 1024 * (kind == "aac") + 1105 * (kind == "mp3")
        assert likeness(soxr.resample(samples[lead:], found, 24000), SAMPLES) > 0.98


@pytest.mark.parametrize("kind", ["mp3", "opus", "aac", "flac", "wav", "mulaw"])
def test_no_format_holds_back_more_than_a_seventh_of_a_second(kind):
    samples, rate, _ = decoded(Encoder(Encoding(kind), 24000).write(SAMPLES), kind)
    assert len(samples) / rate > len(SAMPLES) / 24000 - 0.14


@pytest.mark.parametrize("kind", ["mp3", "opus", "flac", "wav"])
def test_a_whole_file_states_its_length(kind):
    info = soundfile.info(io.BytesIO(encoded(Encoding(kind), [2048], at_once=True)))
    assert info.duration == pytest.approx(0.6, abs=0.002)


@pytest.mark.parametrize("rate", [None, 8000, 48000])
@pytest.mark.parametrize("kind", ["mp3", "opus", "aac", "flac", "wav", "mulaw"])
def test_the_first_bytes_play_as_long_as_the_servers_first_chunk(kind, rate):
    encoder = Encoder(Encoding(kind, rate), 24000)
    first = next(filter(None, map(encoder.write, np.split(SAMPLES, range(2048, len(SAMPLES), 256)))))
    samples, found, _ = decoded(first, kind)
    assert len(samples) / (rate or found if kind == "mulaw" else found) >= 0.085


def test_pcm_is_never_held_back():
    assert len(Encoder(Encoding("pcm"), 24000).write(SAMPLES[:10])) == 20


async def test_long_files_take_turns_and_a_first_chunk_does_not_wait_for_them(monkeypatch):
    sizes, write = [], Encoder.write
    monkeypatch.setattr(
        Encoder, "write", lambda self, samples: sizes.append(len(samples)) or write(self, samples)
    )
    long = Audio(np.zeros(4 * 24000, np.float32), 24000)

    async def chunks():
        for _ in range(5):  # a request takes several passes of the loop to get this far
            await asyncio.sleep(0)
        yield Audio(SAMPLES, 24000)

    files = asyncio.gather(*(whole(long, Encoding("flac")) for _ in range(10)))
    assert [piece async for piece in streamed(chunks(), Encoding("flac"))]
    assert len(set(await files)) == 1
    assert sizes.index(len(SAMPLES)) <= 5
