"""A linear layer for a few rows, with the norm before it and the activation or the residual after it."""

import functools
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from tritone.nn.cuda import Kernel
from tritone.nn.layers import RmsNormOfSum

SOURCE = Path(__file__).with_suffix(".cu")
_BLOCKS = 128  # about one for each multiprocessor


def fits(linear: Any, normed: bool = False, gate: bool = False) -> bool:
    """Whether a block's weights fit its registers, with the whole of a row that is `normed`."""
    outputs, inputs = linear.weight.shape
    few = inputs <= 2048 if normed or gate else inputs <= 4096 or inputs == 6144
    return inputs % 256 == 0 and outputs % 256 == 0 and few


def constants(
    outputs: int,
    inputs: int,
    norm: bool,
    gelu: bool,
    residual: bool,
    bias: bool = True,
    rms: bool = False,
    gate: bool = False,
) -> dict[str, int]:
    most = max(1 + gate, min(4, 4096 // inputs, outputs // (8 * _BLOCKS)))
    tiles = next(n for n in range(most, 0, -1) if outputs % (8 * n) == 0 and not (gate and n % 2))
    parts = {"NORM": norm, "GELU": gelu, "RESIDUAL": residual, "BIAS": bias, "RMS": rms, "GATE": gate}
    return {"INPUTS": inputs, "TILES": tiles, **parts}


def skinny_linear(
    x: Tensor,
    linear: Any,
    norm: nn.LayerNorm | RmsNormOfSum | None = None,
    gelu: bool = False,
    residual: Tensor | None = None,
    gate: bool = False,
) -> Tensor:
    """`x` and `residual` are contiguous. `gelu` is the tanh form. `gate` is `Gate`, and takes no bias."""
    rows, (outputs, inputs), rms = len(x), linear.weight.shape, isinstance(norm, RmsNormOfSum)
    form = norm is not None, gelu, residual is not None, linear.bias is not None, rms, gate
    kernel, columns = _kernel(x.device, x.dtype, outputs, inputs, *form)
    gain, eps = (norm.weight, norm.eps) if norm else (None, 0.0)
    shift = norm.bias if isinstance(norm, nn.LayerNorm) else None
    y = x.new_empty(rows, outputs // 2 if gate else outputs)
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
