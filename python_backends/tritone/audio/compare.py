"""How close two renderings of the same audio are."""

import numpy as np

from tritone.core.tensors import Array


def decibels(audio: Array, expected: Array) -> float:
    """The ratio of signal to noise, where the noise is their difference."""
    noise = np.square(audio - expected, dtype=float).sum()
    return np.inf if noise == 0 else float(10 * np.log10(np.square(expected, dtype=float).sum() / noise))
