"""Kernels for attention whose queries and keys have a `QkNorm`. `nn.rotary` has the same in PyTorch.

On Hopper they are programmatic dependent launches, as in `nn.cuda`.
"""

import triton
import triton.language as tl
from torch import Tensor
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait

from tritone.nn import cuda
from tritone.nn.heads import Heads
from tritone.nn.rotary import QkNorm, cos_sin_cache

_FEW_PROGRAMS = 1024  # more would fill the GPU while they wait


@triton.jit
def _normed_and_rotated(
    head: tl.tensor, gain: tl.tensor, cos_sin: tl.tensor, eps: tl.constexpr, size: tl.constexpr
) -> tl.tensor:
    channel = tl.arange(0, size)
    other, angle = (channel + size // 2) % size, channel % (size // 2)
    x = tl.load(head + channel).to(tl.float32)
    partner = tl.load(head + other).to(tl.float32) * tl.load(gain + other).to(tl.float32)
    cos, sin = tl.load(cos_sin + angle).to(tl.float32), tl.load(cos_sin + size // 2 + angle).to(tl.float32)
    own = x * tl.load(gain + channel).to(tl.float32)
    turned = own * cos + tl.where(channel < size // 2, -partner, partner) * sin
    return turned * tl.rsqrt(tl.sum(x * x) / size + eps)


@triton.jit
def _norm_and_rotate(
    qkv: tl.tensor,
    positions: tl.tensor,
    gains: tl.tensor,
    cos_sin: tl.tensor,
    kept: tl.tensor,
    kept_rows: tl.constexpr,
    eps: tl.constexpr,
    queries: tl.constexpr,
    keys: tl.constexpr,
    size: tl.constexpr,
    early: tl.constexpr,
) -> None:
    """A program is one query or key head of one row."""
    if early:
        gdc_launch_dependents()
        gdc_wait()
    row, number = tl.program_id(0).to(tl.int64), tl.program_id(1)
    head = qkv + (row * (queries + 2 * keys) + number) * size
    gain = gains + tl.where(number < queries, 0, size)
    result = _normed_and_rotated(head, gain, cos_sin + tl.load(positions + row) * size, eps, size)
    tl.debug_barrier()  # every thread has read the head
    tl.store(head + tl.arange(0, size), result)
    if (row < kept_rows) & (number < queries):
        tl.store(kept + (row * queries + number) * size + tl.arange(0, size), result)


@triton.jit(do_not_specialize=["position"])
def _step(
    qkv: tl.tensor,
    cache: tl.tensor,
    gains: tl.tensor,
    cos_sin: tl.tensor,
    output: tl.tensor,
    position: tl.tensor,
    eps: tl.constexpr,
    length: tl.constexpr,
    padded_length: tl.constexpr,
    queries: tl.constexpr,
    keys: tl.constexpr,
    size: tl.constexpr,
    early: tl.constexpr,
) -> None:
    """A program is one KV head of one sequence, with the query heads that share it."""
    if early:
        gdc_launch_dependents()
        gdc_wait()
    row, head = tl.program_id(0).to(tl.int64), tl.program_id(1)
    at, channel = tl.arange(0, padded_length), tl.arange(0, size)
    own, angles = qkv + row * ((queries + 2 * keys) * size), cos_sin + position * size
    entries = cache + (row * keys + head) * (length * 2 * size)
    pointers, past = entries + at[:, None] * (2 * size) + channel[None, :], (at < position)[:, None]
    past_keys = tl.load(pointers, past, other=0.0).to(tl.float32)
    past_values = tl.load(pointers + size, past, other=0.0).to(tl.float32)
    key = _normed_and_rotated(own + (queries + head) * size, gains + size, angles, eps, size)
    value = tl.load(own + (queries + keys + head) * size + channel).to(tl.float32)
    all_keys, all_values = (
        tl.where(past, past_keys, key[None, :]),
        tl.where(past, past_values, value[None, :]),
    )
    for each in tl.static_range(queries // keys):
        number = head * (queries // keys) + each
        query = _normed_and_rotated(own + number * size, gains, angles, eps, size) * size**-0.5
        score = tl.where(at <= position, tl.sum(all_keys * query[None, :], 1), -float("inf"))
        weight = tl.exp(score - tl.max(score))
        attended = tl.sum(weight[:, None] * all_values, 0) / tl.sum(weight)
        tl.store(output + (row * queries + number) * size + channel, attended)
    tl.store(entries + position * (2 * size) + channel, key)
    tl.store(entries + position * (2 * size) + size + channel, value)


def norm_and_rotate(
    qkv: Tensor, heads: Heads, positions: Tensor, qk_norm: QkNorm, kept: Tensor | None
) -> None:
    """In place. `qkv` is [rows, all heads * size], and the size a power of two.

    `kept` [rows, query heads, size] gets the queries of as many of the first rows as it holds.
    """
    assert qkv.is_contiguous() and positions.is_contiguous()
    early = _starts_early(qkv, heads.queries + heads.keys)
    _norm_and_rotate[len(qkv), heads.queries + heads.keys](
        *(qkv, positions, qk_norm.weight, cos_sin_cache(heads, qkv.device, qkv.dtype)),
        *((qkv, 0) if kept is None else (kept, len(kept))),
        *(qk_norm.eps, heads.queries, heads.keys, heads.size, early),
        num_warps=1,
        launch_pdl=early,
    )


def attend_step(qkv: Tensor, heads: Heads, cache: Tensor, position: int, qk_norm: QkNorm) -> Tensor:
    """For sequences of a few positions. `cache` has room for each one's keys and values."""
    assert qkv.is_contiguous() and cache.is_contiguous()
    output, early = qkv.new_empty(len(qkv), heads.queries * heads.size), _starts_early(qkv, heads.keys)
    _step[len(qkv), heads.keys](
        *(qkv, cache, qk_norm.weight, cos_sin_cache(heads, qkv.device, qkv.dtype), output, position),
        *(qk_norm.eps, heads.positions, triton.next_power_of_2(heads.positions)),
        *(heads.queries, heads.keys, heads.size, early),
        num_warps=1,  # so that no sum goes through shared memory
        launch_pdl=early,
    )
    return output


def _starts_early(qkv: Tensor, programs_per_row: int) -> bool:
    return len(qkv) * programs_per_row <= _FEW_PROGRAMS and cuda.supported(qkv.device, qkv.dtype)
