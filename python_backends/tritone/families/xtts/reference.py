"""A recording as the cloner takes it: mono, at one rate, cut to length, and fit to clone."""

from torch import Tensor

from tritone.audio import tidy
from tritone.audio.budget import Budget
from tritone.audio.decode import decode
from tritone.audio.resample import resample_long
from tritone.core.errors import InvalidArgumentError
from tritone.families.xtts.voice import CloningOptions, seconds_read

RATE = 22050
SHORTEST_SECONDS = 0.33
_NORMAL_PEAK = 0.75
_TOO_SHORT = f"the least is {SHORTEST_SECONDS} s, and 6 s or more of speech clones best"


def name_of(number: int) -> str:
    return f"reference_audio[{number}]"


def read_reference(file: bytes, name: str, options: CloningOptions, budget: Budget | None = None) -> Tensor:
    """Errors call the file `name`."""
    kept, wanted = seconds_read(options.max_ref_len), seconds_read(options.max_ref_len, options.trim_silence)
    samples, rate = decode(file, wanted, name, budget)
    if len(samples) < SHORTEST_SECONDS * rate:
        raise InvalidArgumentError(f"{name} lasts {len(samples) / rate:.2f} s; {_TOO_SHORT}")
    if tidy.is_silent(samples if options.trim_silence else samples[: options.max_ref_len * rate], rate):
        if len(samples) < int(wanted * rate):
            raise InvalidArgumentError(f"{name} is silent; check the microphone, and record 6 s of speech")
        advice = "cut the silence off" + ", or set trim_silence" * (not options.trim_silence)
        raise InvalidArgumentError(f"{name} is silent for its first {wanted:.0f} s; {advice}")
    if options.trim_silence:
        samples = tidy.trim_silence(samples, rate)
        if len(samples) < SHORTEST_SECONDS * rate:
            raise InvalidArgumentError(f"{name} has {len(samples) / rate:.2f} s of sound; {_TOO_SHORT}")
    if options.level_loudness:
        samples = tidy.level_loudness(samples, rate)
    recording = resample_long(samples[: int(kept * rate)], rate, RATE)
    recording = recording.clamp(-1, 1)[: options.max_ref_len * RATE]
    return recording / recording.abs().max() * _NORMAL_PEAK if options.sound_norm_refs else recording
