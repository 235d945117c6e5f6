"""Chunks of samples as the bytes of one continuous audio file, in a caller's `response_format`."""

import io
import struct
from typing import BinaryIO, Literal, NamedTuple, cast

import numpy as np
import soxr

from tritone.audio.encode import FORMATS, Encoded, Format

Kind = Literal["mp3", "opus", "aac", "flac", "wav", "pcm", "mulaw", "alaw"]
G711 = "mulaw", "alaw"  # telephony's, whose default rate is 8,000 Hz

_CODECS = {
    # LAME's level 7 skips noise shaping, which is most of its work, and 80 kbit/s more than makes up for it.
    # Its bit reservoir would hold frames back.
    "mp3": FORMATS[".mp3"]._replace(
        bit_rate=80_000, options=(("compression_level", "7"), ("reservoir", "0"))
    ),
    "aac": FORMATS[".m4b"]._replace(container="adts", options=(("aac_coder", "fast"),)),
    "opus": FORMATS[".opus"],
    "flac": FORMATS[".flac"]._replace(options=(("frame_size", "576"),)),  # short frames come out sooner
    "mulaw": Format("mulaw", "pcm_mulaw"),
    "alaw": Format("alaw", "pcm_alaw"),
}
_MUXER_OPTIONS = {"opus": {"page_duration": "40000"}}  # microseconds; Ogg would hold back a second
_OGG_SECONDS = 0.06  # what the muxer still holds back
_START_SECONDS = 0.085  # the server's shortest first chunk, which lasts until the second comes
_UNKNOWN = 0xFFFFFFFF


class Encoding(NamedTuple):
    kind: Kind
    sample_rate: int | None = None
    bit_rate: int | None = None  # for a lossy codec, in place of its default

    @property
    def rate(self) -> int:
        return self.sample_rate or (8000 if self.kind in G711 else 24000)


def pcm16(samples: np.ndarray) -> bytes:
    return np.rint(samples.clip(-1, 1) * 32767).astype("<i2").tobytes()


def wav_header(rate: int, data_bytes: int | None) -> bytes:
    riff, data = (_UNKNOWN, _UNKNOWN) if data_bytes is None else (data_bytes + 36, data_bytes)
    mono_16_bit = struct.pack("<IHHIIHH", 16, 1, 1, rate, 2 * rate, 2, 16)
    return b"RIFF" + struct.pack("<I", riff) + b"WAVEfmt " + mono_16_bit + b"data" + struct.pack("<I", data)


class _Pipe(io.BytesIO):
    """A muxer cannot go back to what has been sent."""

    def seekable(self) -> bool:
        return False


class Encoder:
    """The resampler and the codec keep their state from chunk to chunk, so the joins leave no trace."""

    def __init__(self, encoding: Encoding, source_rate: int, whole: bool = False) -> None:
        """A `whole` file comes from `finish` alone, and its header has its length."""
        self._kind, self._rate, self._whole = encoding.kind, encoding.rate, whole
        self._file = io.BytesIO() if whole else _Pipe()
        self._resampler = (
            soxr.ResampleStream(source_rate, self._rate, 1) if source_rate != self._rate else None
        )
        self._codec, self._samples = None, 0
        if codec := _CODECS.get(self._kind):
            codec = codec._replace(bit_rate=encoding.bit_rate or codec.bit_rate)
            options = _MUXER_OPTIONS.get(self._kind, {})
            self._codec = Encoded(
                cast(BinaryIO, self._file), codec, self._rate, {}, flush_packets="1", **options
            )
        elif self._kind == "wav" and not whole:
            self._file.write(wav_header(self._rate, None))

    def write(self, samples: np.ndarray) -> bytes:
        """A player starts at the first bytes, so they wait until there is enough to play on from."""
        self._write(samples, last=False)
        return b"" if self._whole or not self._can_start() else self._take()

    def finish(self) -> bytes:
        self._write(np.zeros(0, np.float32), last=True)
        if self._codec:
            self._codec.finish([])
            self._codec.close()
        data = self._take()
        return wav_header(self._rate, len(data)) + data if self._whole and self._kind == "wav" else data

    def _write(self, samples: np.ndarray, last: bool) -> None:
        if self._resampler:
            samples = self._resampler.resample_chunk(samples, last)
        self._samples += len(samples)
        if len(samples):
            (self._codec or self._file).write(pcm16(samples))

    def _can_start(self) -> bool:
        if self._codec:
            return self._codec.seconds - _OGG_SECONDS * (self._kind == "opus") >= _START_SECONDS
        return not self._resampler or self._samples / self._rate >= _START_SECONDS

    def _take(self) -> bytes:
        data = self._file.getvalue()
        self._file.seek(0)
        self._file.truncate()
        return data


def pieces(samples: np.ndarray, rate: int, encoding: Encoding) -> list[np.ndarray]:
    """Each is a few milliseconds of work, and within the 1 MiB that WebSocket clients accept."""
    step = rate * (1 if encoding.kind in _CODECS else 8)
    return [samples[start : start + step] for start in range(0, len(samples), step)]
