"""`nn.packed.attend_packed` as FlashAttention with Hopper's matrix instructions, which PyTorch's lacks."""

import math

import triton
import triton.language as tl
from torch import Tensor

TILING = 64, 64, 4, 3  # queries, keys, warps, stages


@triton.jit
def _accumulate(
    score: tl.tensor,
    values: tl.tensor,
    row_max: tl.tensor,
    exp_sum: tl.tensor,
    acc: tl.tensor,
    scale: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    new_max = tl.maximum(row_max, tl.max(score, 1) * scale)
    rescale, weight = tl.exp2(row_max - new_max), tl.exp2(score * scale - new_max[:, None])
    acc = tl.dot(weight.to(values.dtype), values, acc * rescale[:, None], input_precision="ieee")
    return new_max, exp_sum * rescale + tl.sum(weight, 1), acc


@triton.jit
def _attend_packed(
    query: tl.tensor,
    key: tl.tensor,
    value: tl.tensor,
    cu_seqlens: tl.tensor,
    output: tl.tensor,
    stride: tl.constexpr,
    heads: tl.constexpr,
    size: tl.constexpr,
    scale: tl.constexpr,
    queries: tl.constexpr,
    tile: tl.constexpr,
) -> None:
    first, head, sequence = tl.program_id(0) * queries, tl.program_id(1), tl.program_id(2)
    start = tl.load(cu_seqlens + sequence).to(tl.int64)
    length = (tl.load(cu_seqlens + sequence + 1) - start).to(tl.int32)
    if first < length:
        origin, channel = start * stride + head * size, tl.arange(0, size)[None, :]
        row, at = first + tl.arange(0, queries)[:, None], tl.arange(0, tile)
        q = tl.load(query + origin + (row * stride + channel), row < length, other=0.0)
        within = at[:, None] * stride + channel
        row_max, exp_sum = tl.full([queries], -1e30, tl.float32), tl.zeros([queries], tl.float32)
        acc, whole = tl.zeros([queries, size], tl.float32), length // tile * tile
        if whole < length:  # only this tile needs masks
            inside, base = whole + at < length, origin + whole * stride
            keys = tl.load(key + base + within, inside[:, None], other=0.0)
            values = tl.load(value + base + within, inside[:, None], other=0.0)
            score = tl.where(inside[None, :], tl.dot(q, keys.T, input_precision="ieee"), -float("inf"))
            row_max, exp_sum, acc = _accumulate(score, values, row_max, exp_sum, acc, scale)
        for offset in range(0, whole, tile):
            base = origin + offset * stride
            score = tl.dot(q, tl.load(key + base + within).T, input_precision="ieee")
            row_max, exp_sum, acc = _accumulate(
                score, tl.load(value + base + within), row_max, exp_sum, acc, scale
            )
        target = output + (start * heads + head) * size + (row * (heads * size) + channel)
        tl.store(target, acc * (1 / exp_sum)[:, None], row < length)


def attend(query: Tensor, key: Tensor, value: Tensor, lengths: list[int], cu_seqlens: Tensor) -> Tensor:
    """The head size must be a power of two, from 16."""
    (_, heads, size), output, (queries, tile, warps, stages) = (
        query.shape,
        query.new_empty(query.shape),
        TILING,
    )
    assert query.stride() == key.stride() == value.stride() == (query.stride(0), size, 1)
    _attend_packed[(triton.cdiv(max(lengths), queries), heads, len(lengths))](
        *(query, key, value, cu_seqlens, output, query.stride(0)),
        *(heads, size, size**-0.5 / math.log(2), queries, tile),
        num_warps=warps,
        num_stages=stages,
    )
    return output
