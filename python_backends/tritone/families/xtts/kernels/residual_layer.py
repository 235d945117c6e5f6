"""One layer of the vocoder's residual blocks: a dilated convolution, a plain one and the residual."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from tritone.families.xtts.kernels.convolution import convolve, packed
from tritone.families.xtts.model.vocoder import DILATIONS, KERNELS, SLOPE
from tritone.nn import cuda

SOURCE = Path(__file__).with_suffix(".cu")
# By channels: tiles of 64 rows in a block, chunks in its ring, and blocks on one multiprocessor.
FORMS = {128: (2, 3, 2), 64: (2, 4, 4), 32: (2, 6, 8)}
_REACH = max(KERNELS) // 2 * max(DILATIONS)
_FEWEST_BLOCKS = 48  # with fewer, two convolutions in small tiles fill more of the GPU


def constants(channels: int) -> dict[str, int]:
    tiles, stages, blocks = FORMS[channels]
    rows = 64 * tiles + 2 * _REACH
    rows += (max(1, 64 // channels) - rows) % 8  # spreads the planes over the banks of shared memory
    sizes = {"CHANNELS": channels, "CHUNK_INPUTS": min(channels, 64), "PLANE_ROWS": rows, "REACH": _REACH}
    return sizes | {"TILES": tiles, "STAGES": stages, "BLOCKS": blocks}


class ResidualLayer:
    def __init__(self, dilated: Any, plain: Any, device: torch.device, dtype: torch.dtype) -> None:
        self._dilation = dilated.dilation[0]
        self._first, self._second = packed(dilated, device, dtype), packed(plain, device, dtype)
        self._fusable = cuda.supported(device, dtype) and plain.out_channels in FORMS
        if self._fusable:
            weights, self._biases = map(torch.cat, zip(self._first, self._second, strict=True))
            self._planes = weights.unflatten(1, (-1, 8)).mT.contiguous()

    def __call__(
        self, x: Tensor, owners: Tensor, slope: float = SLOPE, others: Sequence[Tensor] = ()
    ) -> Tensor:
        """The arguments are those of `convolve`."""
        rows, channels = x.shape
        if self._fusable:
            taps = len(self._planes) // 2
            blocks = -(-rows // (64 * FORMS[channels][0] - (taps - 1)))
            if blocks >= _FEWEST_BLOCKS:
                y = torch.empty_like(x)
                tensors = x, self._planes, self._biases, owners, *(others or (None, None)), y
                sizes = rows, rows // len(owners), taps, self._dilation
                _kernel(x.device, x.dtype, channels)((blocks, 1), *tensors, *sizes, SLOPE, slope)
                return y
        inner = convolve(x, *self._first, owners, dilation=self._dilation)
        return convolve(inner, *self._second, owners, residual=x, others=others, slope=slope)


@functools.cache
def _kernel(device: torch.device, dtype: torch.dtype, channels: int) -> cuda.Kernel:
    chosen = constants(channels)
    shared_bytes = 2 * channels * (chosen["STAGES"] * chosen["CHUNK_INPUTS"] + chosen["PLANE_ROWS"])
    return cuda.Kernel(SOURCE, dtype, chosen, 128, shared_bytes)
