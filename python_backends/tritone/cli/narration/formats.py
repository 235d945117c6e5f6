"""Audio files, written as the samples come. WAV needs only Python; the others need PyAV."""

import wave
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import BinaryIO

from tritone.audio.encode import FORMATS, Encoded
from tritone.audio.encode_cover import Picture
from tritone.audio.encode_parallel import CODECS, ParallelEncoded
from tritone_client.errors import InvalidArgument, TritoneError

SUFFIXES = (".wav", *FORMATS)
SAMPLE_RATES = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000)  # those of MP3 and AAC
_USUAL_RATE, _HIGH_RATE = 24000, 44100  # the models', and one that takes higher bit rates
_WAV_BYTES = 2**32 - 64


def check(path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InvalidArgument(f"the output's name must end in one of {', '.join(SUFFIXES)}: {path}")
    if suffix in FORMATS and not has_pyav():
        raise TritoneError(f"a {suffix} file needs PyAV: run `pip install av`, or write a .wav file")


def has_pyav() -> bool:
    return find_spec("av") is not None


def sample_rate(suffix: str, asked: int, kilobits: int) -> int:
    """The sample rate to write, where 0 is the model's. An encoder would silently change a bit rate."""
    if asked and asked not in SAMPLE_RATES:
        raise InvalidArgument(f"--sample-rate must be one of {', '.join(map(str, SAMPLE_RATES))}")
    if not kilobits or kilobits in _bit_rates(suffix, asked or _USUAL_RATE):
        return asked
    if not (allowed := _bit_rates(suffix, asked or _HIGH_RATE)):
        raise InvalidArgument(f"--bit-rate is not for a {suffix} file, which is lossless")
    if kilobits in allowed:
        return _HIGH_RATE
    listed = f"{allowed[0]} to {allowed[-1]}" if isinstance(allowed, range) else ", ".join(map(str, allowed))
    raise InvalidArgument(
        f"--bit-rate for a {suffix} file at {asked or _HIGH_RATE} Hz can be {listed} kbit/s"
    )


def _bit_rates(suffix: str, rate: int) -> Sequence[int]:
    if suffix == ".mp3":
        if rate >= 32000:
            return (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
        low = (8, 16, 24, 32, 40, 48, 56, 64)
        return (*low, 80, 96, 112, 128, 144, 160) if rate >= 16000 else low
    return {".m4b": range(16, 6 * rate // 1000 + 1), ".opus": range(6, 257)}.get(suffix, ())


def writer(
    file: BinaryIO,
    suffix: str,
    rate: int,
    tags: dict[str, str],
    kilobits: int = 0,
    cover: Picture | None = None,
) -> "Wav | Encoded":
    if suffix.lower() == ".wav":
        return Wav(file, rate)
    kind = FORMATS[suffix.lower()]
    kind = kind._replace(bit_rate=1000 * kilobits or kind.bit_rate)
    return (ParallelEncoded if kind.codec in CODECS else Encoded)(file, kind, rate, tags, cover)


class Wav:
    def __init__(self, file: BinaryIO, rate: int) -> None:
        self._wav = wave.Wave_write(file)
        self._wav.setparams((1, 2, rate, 0, "NONE", ""))

    def write(self, pcm: bytes) -> None:
        if 2 * self._wav.tell() + len(pcm) > _WAV_BYTES:
            raise InvalidArgument(
                "the audio is over a WAV file's limit of 4 GiB; write a .flac file,"
                " and rename the .wav.parts folder to match"
            )
        self._wav.writeframesraw(pcm)

    def finish(self, chapters: list[tuple[str, int, int]]) -> None:
        """WAV has no chapters."""

    def close(self) -> None:
        self._wav.close()
