"""The load generator counts as much audio as FFmpeg decodes."""

import io

import av
import numpy as np
import pytest

from support.gateway import decoded
from tritone.audio.encode import FORMATS, Encoded, Format
from tritone.cli.bench.framing import COUNTERS
from tritone_client import Audio, TritoneError

NOISE = np.random.default_rng(0).normal(0, 0.1, 48000).astype(np.float32)
CODECS = {kind: FORMATS[f".{kind}"] for kind in ("mp3", "opus", "flac")}
CODECS |= {"aac": Format("adts", "aac", 64_000)}
PRIMING = {"mp3": 1105, "aac": 1024}


class Pipe(io.BytesIO):
    def seekable(self):
        return False


def encoded(kind, rate=24000, file=Pipe):
    options = {"page_duration": "40000"} if kind == "opus" else {}
    writer = Encoded(data := file(), CODECS[kind], rate, {}, **options)
    writer.write(Audio(NOISE, rate).pcm16())
    writer.finish([])
    writer.close()
    return data.getvalue()


def counted(kind, data, step):
    counter = COUNTERS[kind]()
    return sum(counter.feed(data[at : at + step]) for at in range(0, len(data), step))


@pytest.mark.parametrize("step", [7, 1000, 10**6])
@pytest.mark.parametrize("rate", [8000, 24000, 44100])
@pytest.mark.parametrize("kind", CODECS)
def test_a_stream_in_pieces_of_any_size(kind, rate, step):
    samples, decoded_rate, _ = decoded(data := encoded(kind, rate), kind)
    assert counted(kind, data, step) == pytest.approx((len(samples) - PRIMING.get(kind, 0)) / decoded_rate)


@pytest.mark.parametrize("kind", ["mp3", "aac", "flac"])
def test_a_frame_counts_with_its_last_byte(kind):
    with av.open(io.BytesIO(data := encoded(kind))) as file:
        packets = [packet for packet in file.demux() if packet.size][:5]
        samples = [sum(frame.samples for frame in packet.decode()) for packet in packets]
        end = data.index(bytes(packets[-1])) + packets[-1].size
    for length, frames in (end - 1, samples[:-1]), (end, samples), (end + 1, samples):
        assert counted(kind, data[:length], length) * 24000 == pytest.approx(
            sum(frames) - PRIMING.get(kind, 0)
        )


def test_an_ogg_page_counts_with_its_last_byte():
    data = encoded("opus")
    end = data.index(b"OggS", len(data) // 2)
    whole = counted("opus", data[:end], end)
    assert whole == pytest.approx(len(decoded(data[:end], "opus")[0]) / 48000)
    assert counted("opus", data[: end - 1], end) == pytest.approx(whole - 0.04)


def test_a_whole_mp3_has_a_first_frame_that_is_not_audio():
    assert counted("mp3", encoded("mp3", file=io.BytesIO), 500) == pytest.approx(
        counted("mp3", encoded("mp3"), 500)
    )


def test_plain_samples():
    assert counted("wav", Audio(NOISE, 16000).wav(), 7) == pytest.approx(3)
    assert counted("pcm", bytes(48001), 7) == pytest.approx(1)
    assert counted("mulaw", bytes(4000), 7) == pytest.approx(0.5)


@pytest.mark.parametrize("kind", [*CODECS, "wav"])
def test_another_format_is_an_error(kind):
    with pytest.raises(TritoneError, match="the response is not"):
        COUNTERS[kind]().feed(b"<html>" * 20)
