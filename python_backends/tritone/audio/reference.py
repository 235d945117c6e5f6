"""A recording to clone a voice from: mono, cut to length, and checked to hold speech."""

from tritone.audio import tidy
from tritone.audio.budget import Budget
from tritone.audio.decode import decode
from tritone.core.errors import InvalidArgumentError
from tritone.core.tensors import Array

SHORTEST_SECONDS = 0.33
_TRIMMED_SECONDS = 60  # how much more is decoded, to make up for the silence that is taken out
_TOO_SHORT = f"the least is {SHORTEST_SECONDS} s, and 6 s or more of speech clones best"


def name_of(number: int) -> str:
    return f"reference_audio[{number}]"


def seconds_read(seconds: int, trim_silence: bool = False) -> float:
    """Of each recording: a little more than is used, so that the resampler sees what follows the cut."""
    return seconds + 0.1 + _TRIMMED_SECONDS * trim_silence


def read_speech(
    file: bytes, name: str, seconds: int, trim_silence: bool, level_loudness: bool, budget: Budget | None
) -> tuple[Array, int]:
    """Up to `seconds_read(seconds)` of samples, and their rate. Errors call the file `name`."""
    kept, wanted = seconds_read(seconds), seconds_read(seconds, trim_silence)
    samples, rate = decode(file, wanted, name, budget)
    if len(samples) < SHORTEST_SECONDS * rate:
        raise InvalidArgumentError(f"{name} lasts {len(samples) / rate:.2f} s; {_TOO_SHORT}")
    if tidy.is_silent(samples if trim_silence else samples[: seconds * rate], rate):
        if len(samples) < int(wanted * rate):
            raise InvalidArgumentError(f"{name} is silent; check the microphone, and record 6 s of speech")
        advice = "cut the silence off" + ", or set trim_silence" * (not trim_silence)
        raise InvalidArgumentError(f"{name} is silent for its first {wanted:.0f} s; {advice}")
    if trim_silence:
        samples = tidy.trim_silence(samples, rate)
        if len(samples) < SHORTEST_SECONDS * rate:
            raise InvalidArgumentError(f"{name} has {len(samples) / rate:.2f} s of sound; {_TOO_SHORT}")
    if level_loudness:
        samples = tidy.level_loudness(samples, rate)
    return samples[: int(kept * rate)], rate
