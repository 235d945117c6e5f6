"""Paged attention for several queries that share their keys: a search's beams, or GQA's query heads.

`runners.beams.attention` has the same in PyTorch.
"""

import triton
import triton.language as tl
from torch import Tensor


@triton.jit(do_not_specialize_on_alignment=["entries"])
def _store(
    key: tl.tensor,
    value: tl.tensor,
    cache: tl.tensor,
    entries: tl.tensor,
    stride: tl.constexpr,
    heads: tl.constexpr,
    size: tl.constexpr,
    block_size: tl.constexpr,
    padded_size: tl.constexpr,
) -> None:
    row, lane = tl.program_id(0).to(tl.int64), tl.arange(0, padded_size)
    entry, mask = tl.load(entries + row).to(tl.int64), lane < heads * size
    target = ((entry // block_size * heads + lane // size) * block_size + entry % block_size) * (2 * size)
    tl.store(cache + target + lane % size, tl.load(key + row * stride + lane, mask), mask)
    tl.store(cache + target + lane % size + size, tl.load(value + row * stride + lane, mask), mask)


@triton.jit(do_not_specialize_on_alignment=["counts"])
def _attend(
    query: tl.tensor,
    cache: tl.tensor,
    blocks: tl.tensor,
    counts: tl.tensor,
    starts: tl.tensor,
    indirection: tl.tensor,
    output: tl.tensor,
    sequence_stride: tl.constexpr,
    beam_stride: tl.constexpr,
    head_stride: tl.constexpr,
    grouped: tl.constexpr,
    block_stride: tl.constexpr,
    positions: tl.constexpr,
    heads: tl.constexpr,
    size: tl.constexpr,
    padded_size: tl.constexpr,
    width: tl.constexpr,
    block_size: tl.constexpr,
    tile: tl.constexpr,
    self_attention: tl.constexpr,
) -> None:
    """A program is one KV head of one sequence. Its queries are rows of a 16-row matrix product."""
    search, head = tl.program_id(0) // heads, tl.program_id(0) % heads
    count, start = tl.load(counts + search), tl.load(starts + search) if self_attention else 0
    beam, channel = tl.arange(0, 16)[:, None], tl.arange(0, padded_size)[None, :]
    row, mask = search * width + beam, (beam < width) & (channel < size)
    origin = query + search * sequence_stride + head * head_stride
    q = tl.load(origin + beam * beam_stride + channel, mask, other=0.0)
    row_max, exp_sum = tl.full([16], -1e30, tl.float32), tl.zeros([16], tl.float32)
    acc = tl.zeros([16, padded_size], tl.float32)
    for offset in range(0, count, tile):
        at = offset + tl.arange(0, tile)
        inside = at < count
        block = tl.load(blocks + search * block_stride + (start + at) // block_size, inside, other=0)
        entry = ((block.to(tl.int64) * heads + head) * block_size + (start + at) % block_size) * (2 * size)
        pointers, kv_mask = cache + entry[:, None] + channel, inside[:, None] & (channel < size)
        keys = tl.load(pointers, kv_mask, other=0.0).to(q.dtype)
        values = tl.load(pointers + size, kv_mask, other=0.0).to(q.dtype)
        visible = inside[None, :]
        if self_attention and width > 1:
            steps = indirection + row * positions + at[None, :] // width
            visible = tl.load(steps, visible & (beam < width), other=-1) == at[None, :] % width
        score = tl.where(
            visible, tl.dot(q, tl.trans(keys), input_precision="ieee") * size**-0.5, -float("inf")
        )
        new_max = tl.maximum(row_max, tl.max(score, 1))
        rescale, weight = tl.exp(row_max - new_max), tl.exp(score - new_max[:, None])
        exp_sum = exp_sum * rescale + tl.sum(weight, 1)
        acc = acc * rescale[:, None] + tl.dot(weight.to(q.dtype), values, input_precision="ieee")
        row_max = new_max
    target = (search * heads + head) * width + beam if grouped else row * heads + head
    tl.store(output + target * size + channel, acc / tl.maximum(exp_sum, 1e-30)[:, None], mask)


def store(key: Tensor, value: Tensor, cache: Tensor, entries: Tensor) -> None:
    """`key` and `value` are [rows, heads * size]."""
    assert key.stride() == value.stride()
    _, heads, block_size, both = cache.shape
    sizes = key.stride(0), heads, both // 2, block_size, triton.next_power_of_2(key.shape[1])
    _store[(len(key),)](key, value, cache, entries, *sizes)


def attend(
    query: Tensor, cache: Tensor, blocks: Tensor, counts: Tensor, past: tuple[Tensor, Tensor] | None
) -> Tensor:
    """`query` is [sequences * beams, heads * size]."""
    output, width = query.new_empty(query.shape), len(query) // len(blocks)
    strides = width * query.stride(0), query.stride(0), cache.shape[3] // 2
    _launch(query, cache, blocks, counts, past, output, width, (*strides, False))
    return output


def attend_grouped(query: Tensor, cache: Tensor, blocks: Tensor, counts: Tensor, output: Tensor) -> None:
    """`query` is [rows, heads, size], with up to 16 query heads for each KV head."""
    (_, heads, size), keys = query.shape, cache.shape[1]
    assert heads // keys <= 16
    strides = query.stride(0), size, heads // keys * size
    _launch(query, cache, blocks, counts, None, output, heads // keys, (*strides, True))


def _launch(
    query: Tensor,
    cache: Tensor,
    blocks: Tensor,
    counts: Tensor,
    past: tuple[Tensor, Tensor] | None,
    output: Tensor,
    width: int,
    layout: tuple[int, int, int, bool],
) -> None:
    _, heads, block_size, both = cache.shape
    size, programs = both // 2, len(blocks) * heads
    starts, indirection = past or (counts, counts)
    tile, warps, stages = 64, 4, 3
    if query.dtype.itemsize == 4:  # it compiles slowly with wide tiles
        tile = 16
    elif past is not None and programs > 1024:  # many short reads
        tile, warps = 16, 1
    elif cache.dtype.itemsize == 1 and size <= 64:  # with several warps, widening FP8 costs what it saved
        tile, warps, stages = 32, 1, 5
    _attend[(programs,)](
        *(query, cache, blocks, counts, starts, indirection, output),
        *(*layout, blocks.stride(0), indirection.shape[-1] if past else 0),
        *(heads, size, max(16, triton.next_power_of_2(size)), width, block_size, tile),
        self_attention=past is not None,
        num_warps=warps,
        num_stages=stages,
    )
