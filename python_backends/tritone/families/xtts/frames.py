"""Where the vocoder's frames lie among a segment's tokens.

The reference stretches the latents by linear interpolation three times: for speed, to the frame rate,
and to the output sample rate. Doing the same arithmetic for any range of frames, on the whole
segment's grid, is what lets windows join with no crossfade.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np

from tritone.core.tensors import Array
from tritone.families.xtts.checkpoint.config import Config

SAMPLES_PER_FRAME = 256
MARGIN = 13  # frames each way; the vocoder's receptive field is 12.7
TAPS = 8  # tokens that one frame draws on, counting repeats
SMALLEST_CHUNK = 8  # frames, or 85 ms
SLOWEST, FASTEST = 0.25, 4.0


class Grid:
    def __init__(self, config: Config, speed: float) -> None:
        self.speed = speed
        self._scales = (1.0 / speed, config.frames_per_token, config.rate_ratio)

    @property
    def frames_per_token(self) -> float:
        return math.prod(self._scales)

    def frames(self, tokens: int) -> int:
        """The length of a finished segment."""
        return self._lengths(tokens)[-1]

    def stable_frames(self, tokens: int) -> int:
        """How many frames of audio no later token can change."""
        for scale in self._scales:
            if scale != 1:
                tokens = math.floor((tokens - 0.5) * scale - 0.501)
        return max(0, tokens - MARGIN)

    def tokens_for(self, start: int, stop: int, tokens: int) -> range:
        """A range of tokens that is enough to vocode frames `start` to `stop`."""
        low, high = start - MARGIN, stop + MARGIN
        for scale in reversed(self._scales):
            low, high = math.floor(low / scale) - 1, math.ceil(high / scale) + 1
        return range(max(0, low), min(tokens, high))

    def taps(self, start: int, stop: int, tokens: int) -> tuple[Array, Array]:
        """Each frame as a weighted sum of tokens: indices and weights, both [frames, TAPS]."""
        if self.speed != 1:
            return _taps(self._scales, self._lengths(tokens), start, stop)
        lengths = self._lengths(tokens)
        index, weight = _usual_taps(self._scales, lengths, 0, lengths[-1])
        return index[start:stop], weight[start:stop]

    def _lengths(self, tokens: int) -> tuple[int, ...]:
        lengths = [tokens]
        for scale in self._scales:
            lengths.append(max(1, math.floor(lengths[-1] * scale)))
        return tuple(lengths)


def _taps(
    stretches: tuple[float, ...], lengths: tuple[int, ...], start: int, stop: int
) -> tuple[Array, Array]:
    index = np.arange(start, stop)[:, None]
    weight = np.ones(index.shape, np.float32)
    # PyTorch copies instead of interpolating when the length does not change. For speed that would
    # make early frames depend on where the segment ends, so only the last stretch follows it.
    scales = (*stretches[:2], 1.0 if lengths[3] == lengths[2] else stretches[2])
    for scale, length in zip(reversed(scales), reversed(lengths[:3]), strict=True):
        source = np.maximum(np.float32(1 / scale) * (index.astype(np.float32) + 0.5) - 0.5, 0)
        below = np.minimum(source.astype(np.int64), length - 1)
        fraction = source - below.astype(np.float32)
        index = np.concatenate([below, np.minimum(below + (scale != 1), length - 1)], 1)
        weight = np.concatenate([weight * (1 - fraction), weight * fraction], 1)
    return index.astype(np.int32), weight


_usual_taps = functools.lru_cache(640)(_taps)  # for whole segments of every length, at speed 1: about 55 MB


@dataclass(frozen=True)
class Window:
    """Frames `start` to `stop` of one segment, with what it takes to vocode them."""

    latents: Array  # of the tokens from `first_token` on
    first_token: int
    tokens: int  # in the segment, so far
    start: int
    stop: int
    grid: Grid
    speaker: Array

    @property
    def frames(self) -> int:
        return self.stop - self.start

    def context(self) -> range:
        """The frames that go into the vocoder."""
        return range(max(0, self.start - MARGIN), min(self.grid.frames(self.tokens), self.stop + MARGIN))
