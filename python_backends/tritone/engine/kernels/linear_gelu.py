"""A linear layer and the exact GELU in one pass over memory. cuBLAS fuses only the approximation by tanh."""

from typing import cast

import triton
import triton.language as tl
from torch import Tensor, nn
from triton.tools.tensor_descriptor import TensorDescriptor

from tritone.engine.kernels.hopper import is_half_on_hopper
from tritone.nn.layers import Activated

# Rows, columns, warps, stages. Two programs fit a multiprocessor, so one's GELU overlaps the other's product.
TILING = 128, 128, 8, 3
_DEPTH = 64
_MIN_ROWS = 4096  # with fewer, the result stays in the L2 cache, and cuBLAS fills the GPU better


@triton.jit
def _gelu(x: tl.tensor) -> tl.tensor:
    """Within 1e-6 of the exact one, in half the instructions of `erf`.

    It is max(x, 0) - |x| P(X > |x|) for a normal X. The polynomial is a minimax fit to that tail's logarithm.
    """
    size = tl.abs(x)
    log_tail = ((-0.00047883673 * size + 0.0071268562) * size - 0.051944487) * size - 0.45984874
    log_tail = (log_tail * size - 1.1508637) * size - 1.0000245
    return tl.maximum(x, 0.0) - size * tl.exp2(log_tail)


@triton.jit
def _linear_gelu(
    x: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    output: tl.tensor,
    width: tl.constexpr,
    inner: tl.constexpr,
    rows: tl.constexpr,
    columns: tl.constexpr,
    depth: tl.constexpr,
) -> None:
    across = tl.cdiv(inner, columns)
    row, column = tl.program_id(0) // across * rows, tl.program_id(0) % across * columns
    acc = tl.zeros([rows, columns], tl.float32)
    for at in range(0, width, depth):
        acc = tl.dot(x.load([row, at]), weight.load([column, at]).T, acc, input_precision="ieee")
    each = column + tl.arange(0, columns)
    acc += tl.load(bias + each, each < inner, other=0.0)[None, :]
    output.store([row, column], _gelu(acc).to(output.dtype))


def linear_gelu(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """The rows of `x` and of the result must be multiples of 16 bytes."""
    (inner, width), (rows, columns, warps, stages) = weight.shape, TILING
    output, tiled = x.new_empty(len(x), inner), TensorDescriptor.from_tensor
    _linear_gelu[(triton.cdiv(len(x), rows) * triton.cdiv(inner, columns),)](
        *(tiled(x, [rows, _DEPTH]), tiled(weight, [columns, _DEPTH]), bias, tiled(output, [rows, columns])),
        *(width, inner, rows, columns, _DEPTH),
        num_warps=warps,
        num_stages=stages,
    )
    return output


class FusedGelu(Activated):
    def forward(self, linear: nn.Module, x: Tensor) -> Tensor:
        weight, bias = cast(Tensor, linear.weight), cast(Tensor, linear.bias)
        if len(x) >= _MIN_ROWS and is_half_on_hopper(x) and not any(size % 8 for size in weight.shape):
            return linear_gelu(x, weight.data, bias)
        return super().forward(linear, x)
