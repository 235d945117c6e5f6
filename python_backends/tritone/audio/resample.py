"""Changing the sample rate with torchaudio's windowed sinc, which is what the references use."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator

import numpy as np
import torch
from torch import Tensor
from torchaudio.transforms import Resample

from tritone.audio.blocks import overlapping
from tritone.core.tensors import Array

# The filter bank has about (old rate / gcd) * (new rate / gcd) taps: gigabytes for an odd rate.
_LARGEST_BANK = 1 << 21
_ODD_RATE_STEP = 50
_SECONDS = 10
_MOST_AT_ONCE = 1 << 23  # samples


def resample(samples: Tensor, rate: int, new_rate: int) -> Tensor:
    """An odd rate such as 44,101 Hz is taken for the nearest multiple of 50 Hz."""
    return _resampler(_usable(rate, new_rate), new_rate, samples.device)(samples)


def resample_long(samples: Array, rate: int, new_rate: int) -> Tensor:
    """As `resample`, which needs several times the memory of its input."""
    if len(samples) <= _MOST_AT_ONCE:
        return resample(torch.from_numpy(samples), rate, new_rate)
    blocks = np.split(samples, range(rate, len(samples), rate))
    return torch.from_numpy(np.concatenate(list(resample_blocks(blocks, rate, new_rate))))


def resample_blocks(blocks: Iterable[Array], rate: int, new_rate: int) -> Iterator[Array]:
    """What `resample` gives for the blocks joined, holding only some seconds of them at a time."""
    if (rate := _usable(rate, new_rate)) == new_rate:
        yield from blocks
        return
    resampler = _resampler(rate, new_rate, torch.device("cpu"))
    period = rate // resampler.gcd  # after so many samples, the two rates are in step again
    margin = math.ceil(resampler.width / period) * period
    silence, skipped = np.zeros(margin, np.float32), margin * new_rate // rate
    padded = itertools.chain([silence], blocks, [silence])
    for number, (window, last) in enumerate(overlapping(padded, _SECONDS * rate, 2 * margin)):
        length = _SECONDS * new_rate
        if last:  # torchaudio works out the whole length in float32
            whole = number * _SECONDS * rate + len(window) - 2 * margin
            length = math.ceil(np.float32(whole * new_rate / rate)) - number * length
        yield resampler(torch.from_numpy(window))[skipped:][: max(0, length)].numpy()


def _usable(rate: int, new_rate: int) -> int:
    if rate * new_rate // math.gcd(rate, new_rate) ** 2 > _LARGEST_BANK:
        return round(rate / _ODD_RATE_STEP) * _ODD_RATE_STEP
    return rate


@functools.lru_cache(maxsize=16)
def _resampler(rate: int, new_rate: int, device: torch.device) -> Resample:
    return Resample(rate, new_rate, dtype=torch.float32).to(device)
