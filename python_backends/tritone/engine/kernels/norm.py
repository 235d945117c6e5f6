"""A residual connection and its layer norm in one pass over memory."""

import triton
import triton.language as tl
from torch import Tensor

from tritone.nn.layers import NormOfSum


@triton.jit
def _norm_of_sum(
    x: tl.tensor,
    y: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    output: tl.tensor,
    eps: tl.constexpr,
    width: tl.constexpr,
    padded_width: tl.constexpr,
) -> None:
    column = tl.arange(0, padded_width)
    at, mask = tl.program_id(0).to(tl.int64) * width + column, column < width
    total = tl.load(x + at, mask, other=0.0).to(tl.float32) + tl.load(y + at, mask, other=0.0).to(tl.float32)
    centred = tl.where(mask, total - tl.sum(total) / width, 0.0)
    normed = centred * tl.rsqrt(tl.sum(centred * centred) / width + eps)
    tl.store(output + at, normed * tl.load(weight + column, mask) + tl.load(bias + column, mask), mask)


class FusedNormOfSum(NormOfSum):
    def forward(self, x: Tensor, y: Tensor) -> Tensor:  # type: ignore[override]
        return self.fused(x, y) if x.is_cuda else super().forward(x, y)

    def fused(self, x: Tensor, y: Tensor) -> Tensor:
        (rows, width), output = x.shape, x.new_empty(x.shape)
        given = x.contiguous(), y.contiguous(), self.weight, self.bias
        _norm_of_sum[(rows,)](*given, output, self.eps, width, triton.next_power_of_2(width))
        return output
