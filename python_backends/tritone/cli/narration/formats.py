"""Audio files, written as the samples come. WAV needs only Python; the others need PyAV."""

import wave
from importlib.util import find_spec
from pathlib import Path
from typing import BinaryIO

from tritone.audio.encode import FORMATS, Encoded
from tritone.audio.encode_parallel import CODECS, ParallelEncoded
from tritone_client.errors import InvalidArgument, TritoneError

_WAV_BYTES = 2**32 - 64


def check(path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix != ".wav" and suffix not in FORMATS:
        raise InvalidArgument(f"the output's name must end in one of .wav, {', '.join(FORMATS)}: {path}")
    if suffix in FORMATS and find_spec("av") is None:
        raise TritoneError(f"a {suffix} file needs PyAV: run `pip install av`, or write a .wav file")


def writer(file: BinaryIO, suffix: str, rate: int, tags: dict[str, str]) -> "Wav | Encoded":
    if suffix.lower() == ".wav":
        return Wav(file, rate)
    kind = FORMATS[suffix.lower()]
    return (ParallelEncoded if kind.codec in CODECS else Encoded)(file, kind, rate, tags)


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
