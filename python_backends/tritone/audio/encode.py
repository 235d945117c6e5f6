"""Compressed audio, written by PyAV as the samples come."""

import re
from fractions import Fraction
from typing import BinaryIO, NamedTuple

import numpy as np

from tritone.audio.encode_cover import Picture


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

# Control characters, lone surrogates, and the marks that reverse the direction of what follows.
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


def printable(text: str) -> str:
    """One line that is safe to show, for a tag."""
    return " ".join(_UNPRINTABLE.sub("", " ".join(text.split())).split())


class Encoded:
    def __init__(
        self,
        file: BinaryIO,
        kind: Format,
        rate: int,
        tags: dict[str, str],
        cover: Picture | None = None,
        /,
        **muxer: str,
    ) -> None:
        import av

        self._kind, self._rate, self._samples = kind, rate, 0
        self._muxed = 0
        self._frame = av.AudioFrame.from_ndarray
        container = kind.container
        if cover and container == "ipod":  # PyAV lets only the general MP4 muxer have a picture
            container, muxer = "mp4", muxer | {"brand": "M4A "}
        self._container = av.open(file, "w", container, container_options=muxer, metadata_errors="replace")
        self._container.metadata.update({name: text for name in tags if (text := printable(tags[name]))})
        stream = self._container.add_stream(
            kind.codec, kind.sample_rate or rate, dict(kind.options), layout="mono"
        )
        assert isinstance(stream, av.AudioStream)
        self._stream = stream
        if kind.bit_rate:
            stream.bit_rate = kind.bit_rate
        if cover:
            self._attach(cover)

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
                    {
                        "id": n,
                        "start": start,
                        "end": end,
                        "time_base": base,
                        "metadata": {"title": printable(title)},
                    }
                    for n, (title, start, end) in enumerate(chapters)
                ]
            )

    def close(self) -> None:
        self._container.close()

    def _attach(self, cover: Picture) -> None:
        """The picture goes first, since a muxer would hold all the audio until it came."""
        import av

        if self._kind.container == "opus":
            self._container.metadata["METADATA_BLOCK_PICTURE"] = cover.vorbis_comment()
            return
        stream = self._container.add_mux_stream(cover.codec, width=cover.width, height=cover.height)
        stream.disposition = av.stream.Disposition.attached_pic
        stream.metadata["comment"] = "Cover (front)"
        packet = av.Packet(cover.data)
        packet.stream, packet.time_base, packet.pts, packet.dts = stream, Fraction(1), 0, 0
        self._container.mux_one(packet)
