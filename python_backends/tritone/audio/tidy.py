"""Silence and loudness in a recording of speech. Levels are RMS over 20 ms, in dB of full scale."""

import numpy as np

from tritone.core.tensors import Array

_FRAME_SECONDS = 0.02
_SILENT = -60.0  # a recording with no frame above this holds no speech
_KEPT_FRAMES = 8  # each side of speech, for its soft beginnings and endings
_SPEECH_LEVEL = -20.0
_HIGHEST_PEAK = 0.95
_FRAMES_AT_ONCE = 500  # a recording can take hundreds of megabytes, so it is never copied whole


def is_silent(samples: Array, rate: int) -> bool:
    return not (_levels(samples, rate) > _SILENT).any()


def trim_silence(samples: Array, rate: int) -> Array:
    """Keep only what lies within 0.16 s of speech, in place. The recording must not be silent."""
    speech = _speech(_levels(samples, rate))
    near = np.convolve(speech, np.ones(2 * _KEPT_FRAMES + 1))[_KEPT_FRAMES:-_KEPT_FRAMES] > 0
    starts = np.r_[np.arange(len(near)) * _frame(rate), len(samples)]  # the last frame takes what is left
    length = 0
    for start, stop in starts[np.flatnonzero(np.diff(near, prepend=False, append=False))].reshape(-1, 2):
        samples[length : length + stop - start] = samples[start:stop]
        length += stop - start
    return samples[:length]


def level_loudness(samples: Array, rate: int) -> Array:
    """One gain for the whole recording, in place, lower if its peak would clip. It must not be silent."""
    levels = _levels(samples, rate)
    power = np.mean(10 ** (levels[_speech(levels)] / 10))
    gain = min(
        10 ** (_SPEECH_LEVEL / 20) / np.sqrt(power), _HIGHEST_PEAK / max(samples.max(), -samples.min())
    )
    return np.multiply(samples, gain, out=samples)


def _frame(rate: int) -> int:
    return round(rate * _FRAME_SECONDS)


def _levels(samples: Array, rate: int) -> Array:
    size = _frame(rate)
    frames = samples[: len(samples) // size * size].reshape(-1, size)
    parts = np.split(frames, range(_FRAMES_AT_ONCE, len(frames), _FRAMES_AT_ONCE))
    power = np.concatenate([part.var(axis=1, dtype=np.float64) for part in parts])  # an offset is not sound
    return 10 * np.log10(power + 1e-20)


def _speech(levels: Array) -> Array:
    """The frames that are clear of the background noise: within 15 to 40 dB of the loud ones."""
    loud = np.sort(levels[levels > _SILENT])[-10:][0]  # a click is shorter than ten frames
    noise = np.percentile(levels[levels > -120], 10)  # a phone pads its noise with zeros
    return levels > np.clip(noise + 8, loud - 40, loud - 15)
