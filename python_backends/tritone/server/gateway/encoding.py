"""Chunks of samples as the bytes of one continuous audio file."""

import asyncio
import contextlib
import io
import struct
from collections.abc import AsyncGenerator
from typing import BinaryIO, Literal, NamedTuple, cast

import numpy as np
import soxr

from tritone.audio.encode import FORMATS, Encoded, Format
from tritone_client import Audio

Kind = Literal["mp3", "opus", "aac", "flac", "wav", "pcm", "mulaw"]
RATES = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000)  # those that MP3 and AAC both have
MEDIA_TYPES = {"mp3": "audio/mpeg", "opus": "audio/ogg", "mulaw": "audio/basic"}
MEDIA_TYPES |= {kind: f"audio/{kind}" for kind in ("aac", "flac", "wav", "pcm")}

_CODECS = {
    **{kind: FORMATS[f".{kind}"] for kind in ("mp3", "opus", "flac")},
    "aac": FORMATS[".m4b"]._replace(container="adts"),
    "mulaw": Format("mulaw", "pcm_mulaw"),
}
_MUXER_OPTIONS = {"opus": {"page_duration": "40000"}}  # microseconds; Ogg would hold back a second
_UNKNOWN = 0xFFFFFFFF


class Encoding(NamedTuple):
    kind: Kind
    sample_rate: int | None = None

    @property
    def rate(self) -> int:
        return self.sample_rate or (8000 if self.kind == "mulaw" else 24000)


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
        self._codec = None
        if codec := _CODECS.get(self._kind):
            options = _MUXER_OPTIONS.get(self._kind, {})
            self._codec = Encoded(
                cast(BinaryIO, self._file), codec, self._rate, {}, flush_packets="1", **options
            )
        elif self._kind == "wav" and not whole:
            self._file.write(wav_header(self._rate, None))

    def write(self, samples: np.ndarray) -> bytes:
        self._write(samples, last=False)
        return b"" if self._whole else self._take()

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
        if len(samples):
            (self._codec or self._file).write(Audio(samples, self._rate).pcm16())

    def _take(self) -> bytes:
        data = self._file.getvalue()
        self._file.seek(0)
        self._file.truncate()
        return data


async def whole(audio: Audio, encoding: Encoding) -> bytes:
    encoder = Encoder(encoding, audio.sample_rate, whole=True)
    for second in _seconds(audio):
        await asyncio.to_thread(encoder.write, second)
    return await asyncio.to_thread(encoder.finish)


async def streamed(chunks: AsyncGenerator[Audio, None], encoding: Encoding) -> AsyncGenerator[bytes, None]:
    """Nothing comes before the first audio, and no piece is empty. Closing this closes `chunks`."""
    encoder = None
    async with contextlib.aclosing(chunks):
        async for chunk in chunks:
            encoder = encoder or Encoder(encoding, chunk.sample_rate)
            for second in _seconds(chunk):
                if data := await asyncio.to_thread(encoder.write, second):
                    yield data
    if encoder and (data := await asyncio.to_thread(encoder.finish)):
        yield data


def _seconds(audio: Audio) -> list[np.ndarray]:
    """Short pieces keep a long text from holding a thread, and messages within what clients accept."""
    return np.split(audio.samples, range(audio.sample_rate, len(audio.samples), audio.sample_rate))
