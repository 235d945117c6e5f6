"""A pre-norm transformer's residual connection and its next layer norm, as one GPU kernel."""

import triton
import triton.language as tl
from torch import Tensor, nn


@triton.jit
def _add_and_norm(
    x: tl.tensor,
    y: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    eps: tl.constexpr,
    width: tl.constexpr,
    padded_width: tl.constexpr,
) -> None:
    column = tl.arange(0, padded_width)
    at, mask = tl.program_id(0).to(tl.int64) * width + column, column < width
    total = tl.load(x + at, mask, other=0.0).to(tl.float32) + tl.load(y + at, mask, other=0.0).to(tl.float32)
    tl.store(x + at, total, mask)
    centred = tl.where(mask, total - tl.sum(total) / width, 0.0)
    normed = centred * tl.rsqrt(tl.sum(centred * centred) / width + eps)
    tl.store(y + at, normed * tl.load(weight + column, mask) + tl.load(bias + column, mask), mask)


def add_and_norm(x: Tensor, y: Tensor, norm: nn.LayerNorm) -> None:
    """In place: x becomes x + y, and y its norm. Both are contiguous."""
    rows, width = x.shape
    _add_and_norm[(rows,)](x, y, norm.weight, norm.bias, norm.eps, width, triton.next_power_of_2(width))
