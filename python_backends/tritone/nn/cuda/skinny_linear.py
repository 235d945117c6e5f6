"""A linear layer for a few rows, with the norm before it and the activation or the residual after it."""

import functools
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from tritone.nn.cuda import Kernel

SOURCE = Path(__file__).with_suffix(".cu")
_BLOCKS = 128  # about one for each multiprocessor


def fits(linear: Any) -> bool:
    """Whether a block's weights fit its registers."""
    outputs, inputs = linear.weight.shape
    return inputs % 256 == 0 and outputs % 256 == 0 and inputs <= 4096


def constants(outputs: int, inputs: int, norm: bool, gelu: bool, residual: bool) -> dict[str, int]:
    most = min(4, 4096 // inputs, max(1, outputs // (8 * _BLOCKS)))
    tiles = next(n for n in range(most, 0, -1) if outputs % (8 * n) == 0)
    return {"INPUTS": inputs, "TILES": tiles, "NORM": norm, "GELU": gelu, "RESIDUAL": residual}


def skinny_linear(
    x: Tensor,
    linear: Any,
    norm: nn.LayerNorm | None = None,
    gelu: bool = False,
    residual: Tensor | None = None,
) -> Tensor:
    """`x` and `residual` are contiguous. `gelu` is the tanh form."""
    rows, (outputs, inputs) = len(x), linear.weight.shape
    kernel, columns = _kernel(
        x.device, x.dtype, outputs, inputs, norm is not None, gelu, residual is not None
    )
    gain, shift, eps = (norm.weight, norm.bias, norm.eps) if norm else (None, None, 0.0)
    y = x.new_empty(rows, outputs)
    kernel(
        (outputs // columns, -(-rows // 8)),
        x,
        linear.weight,
        linear.bias,
        gain,
        shift,
        residual,
        y,
        rows,
        eps,
    )
    return y


@functools.cache
def _kernel(device: torch.device, dtype: torch.dtype, *form: Any) -> tuple[Kernel, int]:
    chosen = constants(*form)
    return Kernel(SOURCE, dtype, chosen, threads=256), 8 * chosen["TILES"]
