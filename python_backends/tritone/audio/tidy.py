"""Silence and loudness in a recording of speech. Levels are RMS over 20 ms, in dB of full scale."""

import numpy as np

from tritone.core.tensors import Array

_FRAME_SECONDS = 0.02
_SILENT = -60.0  # a recording with no frame above this holds no speech
_KEPT_FRAMES = 8  # each side of speech, for its soft beginnings and endings
_SPEECH_LEVEL = -20.0
_HIGHEST_PEAK = 0.95


def is_silent(samples: Array, rate: int) -> bool:
    return not (_levels(samples, rate) > _SILENT).any()


def trim_silence(samples: Array, rate: int) -> Array:
    """Keep only what lies within 0.16 s of speech. The recording must not be silent."""
    speech = _speech(_levels(samples, rate))
    near = np.convolve(speech, np.ones(2 * _KEPT_FRAMES + 1))[_KEPT_FRAMES:-_KEPT_FRAMES] > 0
    kept = np.repeat(near, _frame(rate))
    return samples[np.pad(kept, (0, len(samples) - len(kept)), "edge")]


def level_loudness(samples: Array, rate: int) -> Array:
    """One gain for the whole recording, lower if its peak would clip. It must not be silent."""
    levels = _levels(samples, rate)
    power = np.mean(10 ** (levels[_speech(levels)] / 10))
    gain = min(10 ** (_SPEECH_LEVEL / 20) / np.sqrt(power), _HIGHEST_PEAK / np.abs(samples).max())
    return (samples * gain).astype(np.float32)


def _frame(rate: int) -> int:
    return round(rate * _FRAME_SECONDS)


def _levels(samples: Array, rate: int) -> Array:
    size = _frame(rate)
    frames = samples[: len(samples) // size * size].reshape(-1, size)
    return 10 * np.log10(frames.var(axis=1, dtype=np.float64) + 1e-20)  # an offset is not sound


def _speech(levels: Array) -> Array:
    """The frames that are clear of the background noise: within 15 to 40 dB of the loud ones."""
    loud = np.sort(levels[levels > _SILENT])[-10:][0]  # a click is shorter than ten frames
    noise = np.percentile(levels[levels > -120], 10)  # a phone pads its noise with zeros
    return levels > np.clip(noise + 8, loud - 40, loud - 15)
