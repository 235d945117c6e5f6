"""A channels-last convolution as a GPU kernel, with all that follows it in the vocoder fused in."""

import math
from collections.abc import Sequence
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.nn import functional

from tritone.families.xtts.model.vocoder import SLOPE

CHANNEL_STEP = 16  # the smallest matrix that tensor cores multiply


@triton.jit(do_not_specialize=["rows", "dilation"])
def _convolve(
    x: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    owners: tl.tensor,
    residual: tl.tensor,
    other_a: tl.tensor,
    other_b: tl.tensor,
    y: tl.tensor,
    rows: tl.tensor,
    taps: tl.tensor,
    dilation: tl.tensor,
    slope: tl.tensor,
    undo_slope: tl.constexpr,
    rate: tl.constexpr,
    inputs: tl.constexpr,
    outputs: tl.constexpr,
    bias_stride: tl.constexpr,
    tile_rows: tl.constexpr,
    tile_inputs: tl.constexpr,
    tile_outputs: tl.constexpr,
) -> None:
    across: tl.constexpr = outputs // tile_outputs
    depth: tl.constexpr = inputs // tile_inputs
    row = tl.program_id(0) // across * tile_rows + tl.arange(0, tile_rows)
    column = tl.program_id(0) % across * tile_outputs + tl.arange(0, tile_outputs)
    inner = tl.arange(0, tile_inputs)
    result = tl.zeros([tile_rows, tile_outputs], tl.float32)
    for step in range(taps * depth):
        source = row + (step // depth - taps // 2) * dilation
        pointers = x + source[:, None] * inputs + (step % depth * tile_inputs + inner)[None, :]
        samples = tl.load(pointers, mask=((source >= 0) & (source < rows))[:, None], other=0.0)
        weights = tl.load(weight + (step * tile_inputs + inner)[:, None] * outputs + column[None, :])
        result = tl.dot(samples, weights, result, input_precision="ieee")

    inside = (row < rows)[:, None]
    at = row[:, None] * outputs + column[None, :]
    owner = tl.load(owners + row // rate, mask=row < rows, other=-1)[:, None]
    if bias_stride:
        result += tl.load(bias + tl.maximum(owner, 0) * bias_stride + column[None, :])
    else:
        result += tl.load(bias + column)[None, :]
    if residual is not None:
        activated = tl.load(residual + at, mask=inside).to(tl.float32)
        result += tl.where(activated < 0, activated * undo_slope, activated)
    if other_a is not None:
        result += tl.load(other_a + at, mask=inside).to(tl.float32)
        result = (result + tl.load(other_b + at, mask=inside).to(tl.float32)) / 3
    result = tl.where(result < 0, result * slope, result)
    tl.store(y + at, tl.where(owner < 0, 0.0, result), mask=inside)


def tiles(
    rows: int, inputs: int, outputs: int, itemsize: int, capability: int
) -> tuple[int, int, int, int, int]:
    """Rows, inputs and outputs of a tile; warps; pipeline stages."""
    tile_inputs = math.gcd(inputs, 128 // itemsize)
    if capability < 8:  # Triton uses no tensor cores there, and a larger tile would spill its registers
        return 64, CHANNEL_STEP, math.gcd(outputs, 64), 4, 2
    if itemsize > 2 or rows * outputs < 128 * 128 * 128:  # too little work for a large tile on each core
        return 64, tile_inputs, math.gcd(outputs, 32), 4, 4
    return 128, tile_inputs, math.gcd(outputs, 128), 8 if outputs >= 128 else 4, 3


def pad_channels(tensor: Tensor, *dimensions: int) -> Tensor:
    padding = [0] * (2 * tensor.ndim)
    for dimension in dimensions:
        padding[2 * (tensor.ndim - 1 - dimension) + 1] = -tensor.shape[dimension] % CHANNEL_STEP
    return functional.pad(tensor, padding).contiguous()


def packed(conv: Any, device: torch.device, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """A `Conv1d`'s weight and bias, as `convolve` takes them."""
    bias = torch.zeros(conv.out_channels) if conv.bias is None else conv.bias
    weight = pad_channels(conv.weight.permute(2, 1, 0), 1, 2)
    return weight.to(device, dtype), pad_channels(bias, 0).to(device, torch.float32)


def convolve(
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    owners: Tensor,
    *,
    dilation: int = 1,
    residual: Tensor | None = None,
    others: Sequence[Tensor] = (),
    slope: float = SLOPE,
    dtype: torch.dtype | None = None,
) -> Tensor:
    """leaky_relu(conv(x) + bias + residual, slope), and zero in the gaps.

    x is [rows, inputs] and weight [taps, inputs, outputs]. `owners` gives the window of each frame, or
    -1 in a gap; a frame is a whole number of rows. `bias` is one vector, or one for each window.
    `residual` has been through leaky ReLU, which is undone here: that spares storing it twice.
    `others` are the results of two other residual blocks, with which this one is averaged in float32.
    """
    (taps, inputs, outputs), rows = weight.shape, len(x)
    y = x.new_empty(rows, outputs, dtype=dtype)
    capability = torch.cuda.get_device_capability(x.device)[0] if x.is_cuda else 9
    tile_rows, tile_inputs, tile_outputs, warps, stages = tiles(rows, inputs, outputs, x.itemsize, capability)
    _convolve[(triton.cdiv(rows, tile_rows) * (outputs // tile_outputs),)](
        *(
            x,
            weight,
            bias,
            owners,
            residual,
            *(others or (None, None)),
            y,
            rows,
            taps,
            dilation,
            slope,
            1 / SLOPE,
        ),
        *(rows // len(owners), inputs, outputs, bias.stride(0) if bias.ndim > 1 else 0),
        *(tile_rows, tile_inputs, tile_outputs),
        num_warps=warps,
        num_stages=stages,
    )
    return y
