"""A recording as the cloner takes it: mono, at one rate, cut to length, and fit to clone."""

from torch import Tensor

from tritone.audio.budget import Budget
from tritone.audio.reference import read_speech
from tritone.audio.resample import resample_long
from tritone.families.xtts.voice import CloningOptions

RATE = 22050
_NORMAL_PEAK = 0.75


def read_reference(file: bytes, name: str, options: CloningOptions, budget: Budget | None = None) -> Tensor:
    """Errors call the file `name`."""
    seconds = options.max_ref_len
    samples, rate = read_speech(file, name, seconds, options.trim_silence, options.level_loudness, budget)
    recording = resample_long(samples, rate, RATE).clamp(-1, 1)[: seconds * RATE]
    return recording / recording.abs().max() * _NORMAL_PEAK if options.sound_norm_refs else recording
