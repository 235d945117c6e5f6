"""The opening of a recording as a file of its own, without further loss."""

import io

import numpy as np
import soundfile

from tritone.audio.decode import decode
from tritone.core.tensors import Array

_FLAC_RATES = range(1 << 16)  # above these, FLAC lacks some


def excerpts(files: list[bytes], seconds: float, most_bytes: int) -> tuple[bytes, ...]:
    """Files that decode as the first `seconds` of these do. If those would pass `most_bytes`, these."""
    kept, size = [], 0
    for file in files:
        samples, rate = decode(file, seconds, "a recording")
        excerpt, whole = _lossless(samples, rate), len(samples) < int(seconds * rate)
        kept.append(min(file, excerpt, key=len) if whole else excerpt)
        if (size := size + len(kept[-1])) > most_bytes:
            return tuple(files)
    return tuple(kept)


def _lossless(samples: Array, rate: int) -> bytes:
    file = io.BytesIO()
    if rate in _FLAC_RATES and np.abs(samples).max() < 1:
        steps = np.rint(samples * 2**23).clip(max=2**23 - 1).astype(np.int32)
        soundfile.write(file, steps << 8, rate, "PCM_24", format="FLAC")
    else:  # a lossy codec's peaks can pass full scale
        soundfile.write(file, samples, rate, "FLOAT", format="WAV")
    return file.getvalue()
