"""`attention.store_in_torch` and `attention.attend_in_torch` as GPU kernels."""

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
    lanes: tl.constexpr,
) -> None:
    row, lane = tl.program_id(0).to(tl.int64), tl.arange(0, lanes)
    entry, real = tl.load(entries + row).to(tl.int64), lane < heads * size
    place = ((entry // block_size * heads + lane // size) * block_size + entry % block_size) * (2 * size)
    tl.store(cache + place + lane % size, tl.load(key + row * stride + lane, real), real)
    tl.store(cache + place + lane % size + size, tl.load(value + row * stride + lane, real), real)


@triton.jit(do_not_specialize_on_alignment=["counts"])
def _attend(
    query: tl.tensor,
    cache: tl.tensor,
    blocks: tl.tensor,
    counts: tl.tensor,
    starts: tl.tensor,
    lineage: tl.tensor,
    output: tl.tensor,
    query_stride: tl.constexpr,
    block_stride: tl.constexpr,
    positions: tl.constexpr,
    heads: tl.constexpr,
    size: tl.constexpr,
    lanes: tl.constexpr,
    width: tl.constexpr,
    block_size: tl.constexpr,
    tile: tl.constexpr,
    own: tl.constexpr,
) -> None:
    """A program is one head of one search. Its beams are the rows of a matrix product, which has 16."""
    search, head = tl.program_id(0) // heads, tl.program_id(0) % heads
    count, start = tl.load(counts + search), tl.load(starts + search) if own else 0
    beam, channel = tl.arange(0, 16)[:, None], tl.arange(0, lanes)[None, :]
    row, real = search * width + beam, (beam < width) & (channel < size)
    q = tl.load(query + row * query_stride + head * size + channel, real, other=0.0)
    peak, mass = tl.full([16], -1e30, tl.float32), tl.zeros([16], tl.float32)
    total = tl.zeros([16, lanes], tl.float32)
    for offset in range(0, count, tile):
        at = offset + tl.arange(0, tile)
        inside = at < count
        block = tl.load(blocks + search * block_stride + (start + at) // block_size, inside, other=0)
        entry = ((block.to(tl.int64) * heads + head) * block_size + (start + at) % block_size) * (2 * size)
        pointers, wanted = cache + entry[:, None] + channel, inside[:, None] & (channel < size)
        keys = tl.load(pointers, wanted, other=0.0).to(q.dtype)
        values = tl.load(pointers + size, wanted, other=0.0).to(q.dtype)
        visible = inside[None, :]
        if own and width > 1:
            steps = lineage + row * positions + at[None, :] // width
            visible = tl.load(steps, visible & (beam < width), other=-1) == at[None, :] % width
        score = tl.where(
            visible, tl.dot(q, tl.trans(keys), input_precision="ieee") * size**-0.5, -float("inf")
        )
        new_peak = tl.maximum(peak, tl.max(score, 1))
        fade, weight = tl.exp(peak - new_peak), tl.exp(score - new_peak[:, None])
        mass = mass * fade + tl.sum(weight, 1)
        total = total * fade[:, None] + tl.dot(weight.to(q.dtype), values, input_precision="ieee")
        peak = new_peak
    tl.store(output + (row * heads + head) * size + channel, total / tl.maximum(mass, 1e-30)[:, None], real)


def store(key: Tensor, value: Tensor, cache: Tensor, entries: Tensor) -> None:
    assert key.stride() == value.stride()
    _, heads, block_size, both = cache.shape
    sizes = key.stride(0), heads, both // 2, block_size, triton.next_power_of_2(key.shape[1])
    _store[(len(key),)](key, value, cache, entries, *sizes)


def _tuning(programs: int, own: bool) -> dict[str, int]:
    """Many short reads fill the GPU best with narrow tiles."""
    tile, warps = (16, 1) if own and programs > 1024 else (64, 4)
    return {"tile": tile, "num_warps": warps, "num_stages": 3}


def attend(
    query: Tensor, cache: Tensor, blocks: Tensor, counts: Tensor, past: tuple[Tensor, Tensor] | None
) -> Tensor:
    _, heads, block_size, both = cache.shape
    size, output = both // 2, query.new_empty(query.shape)
    starts, lineage = past or (counts, counts)
    _attend[(len(blocks) * heads,)](
        *(query, cache, blocks, counts, starts, lineage, output),
        *(query.stride(0), blocks.stride(0), lineage.shape[-1] if past else 0),
        *(heads, size, max(16, triton.next_power_of_2(size)), len(query) // len(blocks), block_size),
        own=past is not None,
        **_tuning(len(blocks) * heads, past is not None),
    )
    return output
