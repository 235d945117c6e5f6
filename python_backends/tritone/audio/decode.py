"""Audio files to samples: by libsndfile, as the references do, and by FFmpeg for what that cannot read."""

import contextlib
import functools
import io
import re
from collections.abc import Generator

import numpy as np
import soundfile

from tritone.audio.budget import Budget
from tritone.core.errors import InvalidArgumentError
from tritone.core.tensors import Array

_Blocks = Generator[tuple[Array, int], None, None]  # each with its sample rate

_RATES = range(4000, 384_001)
_BLOCK = 1 << 18  # samples, of all channels together: a header can claim any length and any number of them
_BAD_PACKETS = 4  # a recording that was stopped abruptly ends in one
_FORMATS = "WAV, FLAC, MP3, Ogg, Opus, M4A or WebM"
# FFmpeg never chooses a demuxer itself: some of its formats are lists of other files and URLs.
_DEMUXERS = {
    "mov": rb"....ftyp",
    "matroska": rb"\x1a\x45\xdf\xa3",
    "aac": rb"\xff[\xf0\xf1\xf8\xf9]",
    "mp3": rb"\xff[\xe0-\xff]",
    "wav": rb"RIFF....WAVE",
    "flac": rb"fLaC",
    "ogg": rb"OggS",
}
_CODECS = ["aac", "alac", "amrnb", "amrwb", "flac", "mp3float", "opus", "vorbis"]
_CODECS += ["pcm_u8", "pcm_s16le", "pcm_s16be", "pcm_s24le", "pcm_s32le", "pcm_f32le"]
_CONFINED = {"protocol_whitelist": "none", "codec_whitelist": ",".join(_CODECS)}


class _Sequential(soundfile.SoundFile):
    def seekable(self) -> bool:
        return False  # or soundfile seeks after each read, which garbles an MP3


def decode(data: bytes, seconds: float, name: str, budget: Budget | None = None) -> tuple[Array, int]:
    """The first `seconds` of a file as mono float32, and its sample rate. Errors call it `name`."""
    joined, rates = bytearray(), set()  # it grows in place, where joining the blocks would hold them twice
    for block, rate in decode_blocks(data, name, seconds, budget):
        joined += block.data
        rates.add(rate)
    return np.frombuffer(joined, np.float32), rates.pop()


def decode_blocks(
    data: bytes, name: str, seconds: float | None = None, budget: Budget | None = None
) -> _Blocks:
    """As `decode`, but block by block. There is at least one block, and all have the same rate."""
    count = rate = 0
    with contextlib.closing(_read(data, name, budget or Budget())) as blocks:
        for block, block_rate in blocks:
            if block_rate not in _RATES:
                raise InvalidArgumentError(
                    f"{name} has a sample rate of {block_rate} Hz; use 4,000 to 384,000"
                )
            if rate not in (0, block_rate):
                raise _damaged(name, "its sample rate changes")
            rate = block_rate
            left = None if seconds is None else int(seconds * rate) - count
            with np.errstate(over="ignore", invalid="ignore"):
                samples = functools.reduce(np.add, block[:left].T) / block.shape[1]  # `mean` is far slower
            if not np.isfinite(samples).all():
                raise _damaged(name, "it holds samples that are not finite numbers")
            count += len(samples)
            yield samples, rate
            if len(samples) == left:
                break
    if not count:
        raise _damaged(name, "it has no samples")


def _read(data: bytes, name: str, budget: Budget) -> _Blocks:
    """Blocks of [samples, channels]. FFmpeg carries on from where libsndfile gives up."""
    demuxer, ffmpeg_only = _recognise(data)
    done = 0
    if not ffmpeg_only:
        try:
            with _Sequential(io.BytesIO(data)) as file:
                while len(block := file.read(_BLOCK // file.channels, "float32", always_2d=True)):
                    budget.spend(block.size, name)
                    done += len(block)
                    yield block, file.samplerate
            return
        except soundfile.LibsndfileError as error:
            if demuxer is None:
                raise InvalidArgumentError(
                    f"{name} is not audio that can be read ({error.error_string.rstrip('.')}); "
                    f"send the bytes of a {_FORMATS} file"
                ) from None
    import av  # 100 MB of libraries, which most recordings do not need

    try:
        for block, rate in _ffmpeg(data, str(demuxer), name, budget):
            if done < len(block):
                yield block[done:], rate
            done = max(0, done - len(block))
    except (av.FFmpegError, OSError, ValueError) as error:
        raise _damaged(name, getattr(error, "strerror", None) or str(error)) from None


def _recognise(data: bytes) -> tuple[str | None, bool]:
    """FFmpeg's demuxer for a file, and whether libsndfile is of no use."""
    tagged = data.startswith(b"ID3")
    start = 10 + sum(byte << 7 * place for place, byte in enumerate(data[9:5:-1])) if tagged else 0
    head = data[start : start + 64]
    found = (kind for kind, magic in _DEMUXERS.items() if re.match(magic, head, re.DOTALL))
    demuxer = next(found, "mp3" if tagged else None)
    if demuxer == "mp3":  # without a header that gives the length, libsndfile guesses it and stops there
        return demuxer, not re.search(rb"Xing|Info", head)
    return demuxer, demuxer in ("mov", "matroska", "aac")


def _ffmpeg(data: bytes, demuxer: str, name: str, budget: Budget) -> _Blocks:
    import av

    with av.open(
        io.BytesIO(data), "r", demuxer, container_options=dict(_CONFINED), metadata_errors="ignore"
    ) as file:
        if not file.streams.audio:
            raise InvalidArgumentError(f"{name} has no sound track; send a recording of speech")
        stream = file.streams.audio[0]
        codec = stream.codec_context.name if stream.codec_context else "an unknown codec"
        if codec not in _CODECS:
            raise InvalidArgumentError(f"{name} is encoded with {codec}; convert it to WAV or FLAC")
        to_float, bad = av.AudioResampler("flt"), 0
        for packet in file.demux(stream):
            try:
                decoded = packet.decode()
            except av.InvalidDataError:
                if (bad := bad + 1) > _BAD_PACKETS:
                    raise
                continue
            budget.spend(sum(part.samples * part.layout.nb_channels for part in decoded), name)
            for frame in (frame for part in decoded for frame in to_float.resample(part)):
                yield frame.to_ndarray().reshape(frame.samples, -1), frame.sample_rate


def _damaged(name: str, cause: str) -> InvalidArgumentError:
    return InvalidArgumentError(f"{name} is damaged or incomplete ({cause}); export or copy it again")
