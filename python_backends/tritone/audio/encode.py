"""Compressed audio, written by PyAV as the samples come."""

from fractions import Fraction
from typing import BinaryIO, NamedTuple

import numpy as np


class Format(NamedTuple):
    container: str
    codec: str
    bit_rate: int = 0
    sample_rate: int = 0  # 0 keeps the model's
    options: tuple[tuple[str, str], ...] = ()  # FFmpeg's, for the codec


FORMATS = {
    ".flac": Format("flac", "flac"),
    ".mp3": Format("mp3", "libmp3lame", 64_000),
    ".opus": Format("opus", "libopus", 32_000, 48_000),
    ".m4b": Format("ipod", "aac", 64_000),
}


class Encoded:
    def __init__(self, file: BinaryIO, kind: Format, rate: int, tags: dict[str, str], **muxer: str) -> None:
        import av

        self._kind, self._rate, self._samples = kind, rate, 0
        self._muxed = 0
        self._frame = av.AudioFrame.from_ndarray
        self._container = av.open(
            file, "w", kind.container, container_options=muxer, metadata_errors="replace"
        )
        self._container.metadata.update({name: value for name, value in tags.items() if value})
        stream = self._container.add_stream(
            kind.codec, kind.sample_rate or rate, dict(kind.options), layout="mono"
        )
        assert isinstance(stream, av.AudioStream)
        self._stream = stream
        if kind.bit_rate:
            stream.bit_rate = kind.bit_rate

    @property
    def seconds(self) -> float:
        """How much has come out of the codec, which lags behind what was written."""
        return self._muxed / (self._kind.sample_rate or self._rate)

    def write(self, pcm: bytes) -> None:
        frame = self._frame(np.frombuffer(pcm, "<i2")[None], format="s16", layout="mono")
        frame.sample_rate, frame.time_base, frame.pts = self._rate, Fraction(1, self._rate), self._samples
        self._samples += frame.samples
        packets = self._stream.encode(frame)
        self._muxed += sum(packet.duration or 0 for packet in packets)
        self._container.mux(packets)

    def finish(self, chapters: list[tuple[str, int, int]]) -> None:
        """A chapter is its title, its first sample and its end. Only MP4 can take them after the audio."""
        self._container.mux(self._stream.encode(None))
        if self._kind.container == "ipod":
            base = Fraction(1, self._rate)
            self._container.set_chapters(
                [
                    {"id": n, "start": start, "end": end, "time_base": base, "metadata": {"title": title}}
                    for n, (title, start, end) in enumerate(chapters)
                ]
            )

    def close(self) -> None:
        self._container.close()
