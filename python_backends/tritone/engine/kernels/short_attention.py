"""RoPE and attention in one kernel, for sequences so short that all their keys fit in registers.

`nn.rotary` has the same in PyTorch. A program is some heads of one query, as [positions, heads, size].
"""

import math

import triton
import triton.language as tl
from torch import Tensor

from tritone.nn.heads import Heads
from tritone.nn.rotary import cos_sin_cache

_MAX_POSITIONS = 32
_CHANNELS = 256  # of one program


@triton.jit
def _lanes(group: tl.constexpr, size: tl.constexpr) -> tuple[tl.tensor, tl.tensor]:
    """Where each of the program's heads starts in a row, and the channels of a head."""
    head = tl.program_id(1) * group + tl.arange(0, group)
    return head[None, :, None] * size, tl.arange(0, size)[None, None, :]


@triton.jit
def _rotated(head: tl.tensor, channel: tl.tensor, cos_sin: tl.tensor, size: tl.constexpr) -> tl.tensor:
    half = size // 2
    x, partner = tl.load(head + channel), tl.load(head + (channel + half) % size).to(tl.float32)
    cos = tl.load(cos_sin + channel % half).to(tl.float32)
    sin = tl.load(cos_sin + half + channel % half).to(tl.float32)
    return (x.to(tl.float32) * cos + tl.where(channel < half, -partner, partner) * sin).to(x.dtype)


@triton.jit
def _attend(
    query: tl.tensor, keys: tl.tensor, values: tl.tensor, visible: tl.tensor, size: tl.constexpr
) -> tl.tensor:
    score = tl.sum(query.to(tl.float32) * keys.to(tl.float32), 2, keep_dims=True) * size**-0.5
    score = tl.where(visible, score, -float("inf"))
    weight = tl.exp(score - tl.max(score, 0, keep_dims=True))
    return tl.sum(weight * values.to(tl.float32), 0, keep_dims=True) / tl.sum(weight, 0, keep_dims=True)


@triton.jit(do_not_specialize=["position"])
def _step(
    qkv: tl.tensor,
    cache: tl.tensor,
    cos_sin: tl.tensor,
    output: tl.tensor,
    position: tl.tensor,
    length: tl.constexpr,
    padded_length: tl.constexpr,
    width: tl.constexpr,
    group: tl.constexpr,
    size: tl.constexpr,
) -> None:
    row, at = tl.program_id(0).to(tl.int64), tl.arange(0, padded_length)[:, None, None]
    head, channel = _lanes(group, size)
    own, entries = qkv + row * (3 * width) + head, cache + row * (length * 2 * width) + head + channel
    keys = tl.load(entries + at * (2 * width), at < position, other=0.0)
    values = tl.load(entries + at * (2 * width) + width, at < position, other=0.0)
    query = _rotated(own, channel, cos_sin + position * size, size)
    key = _rotated(own + width, channel, cos_sin + position * size, size)
    value = tl.load(own + 2 * width + channel)
    tl.store(entries + position * (2 * width), key)
    tl.store(entries + position * (2 * width) + width, value)
    keys, values = tl.where(at == position, key, keys), tl.where(at == position, value, values)
    tl.store(output + row * width + head + channel, _attend(query, keys, values, at <= position, size))


@triton.jit
def _whole(
    qkv: tl.tensor,
    cos_sin: tl.tensor,
    output: tl.tensor,
    causal: tl.constexpr,
    length: tl.constexpr,
    padded_length: tl.constexpr,
    width: tl.constexpr,
    group: tl.constexpr,
    size: tl.constexpr,
) -> None:
    row, at = tl.program_id(0).to(tl.int64), tl.arange(0, padded_length)[:, None, None]
    head, channel = _lanes(group, size)
    position, inside = row % length, tl.minimum(at, length - 1)
    sequence = qkv + (row - position + inside) * (3 * width) + head
    query = _rotated(qkv + row * (3 * width) + head, channel, cos_sin + position * size, size)
    keys = _rotated(sequence + width, channel, cos_sin + inside * size, size)
    values = tl.load(sequence + 2 * width + channel)
    visible = at <= position if causal else at < length
    tl.store(output + row * width + head + channel, _attend(query, keys, values, visible, size))


def supports(heads: Heads) -> bool:
    return heads.keys == heads.queries and heads.size.bit_count() == 1 and heads.positions <= _MAX_POSITIONS


def attend_step(qkv: Tensor, heads: Heads, cache: Tensor, position: int) -> Tensor:
    """`qkv` is [sequences, 3 * width], and `cache` [sequences, positions, 2 * width]."""
    assert qkv.is_contiguous() and cache.is_contiguous()
    output, group = qkv.new_empty(len(qkv), heads.queries * heads.size), _group(heads)
    _step[len(qkv), heads.queries // group](
        *(qkv, cache, cos_sin_cache(heads, qkv.device, qkv.dtype), output, position),
        *(heads.positions, triton.next_power_of_2(heads.positions), output.shape[1], group, heads.size),
    )
    return output


def attend_whole(qkv: Tensor, heads: Heads, causal: bool) -> Tensor:
    """`qkv` is [sequences, positions, 3 * width]."""
    assert qkv.is_contiguous()
    (count, length, _), group = qkv.shape, _group(heads)
    output = qkv.new_empty(count, length, heads.queries * heads.size)
    _whole[count * length, heads.queries // group](
        *(qkv, cos_sin_cache(heads, qkv.device, qkv.dtype), output, causal),
        *(length, triton.next_power_of_2(length), output.shape[2], group, heads.size),
    )
    return output


def _group(heads: Heads) -> int:
    """The heads of one program: a power of two that divides them."""
    return math.gcd(heads.queries, max(1, _CHANNELS // heads.size))
