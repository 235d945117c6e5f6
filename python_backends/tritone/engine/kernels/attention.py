"""`attention.attend_in_torch` as one GPU kernel.

With as many key heads as query heads, decoding is a read of the cache with two multiplications for
each number. Tensor cores have nothing to do, so the kernel streams the cache through plain registers.
"""

from dataclasses import dataclass

import triton
import triton.language as tl
from torch import Tensor
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait

from tritone.nn import cuda

FEW_PROGRAMS = 128  # one for each row and head
_FEW_NUMBERS = 256 * 64  # of keys in a tile; with the values, they fill half of a program's registers


@dataclass
class RowMetadata:
    positions: Tensor  # [rows]
    blocks: Tensor  # [rows, blocks]; each row's block table
    decoding: bool  # no two rows belong to one sequence
    _cached: tuple[Tensor, Tensor] | None = None

    def entries_and_lengths(self, size: int) -> tuple[Tensor, Tensor]:
        """Each row's KV cache entry (vLLM's slot mapping) for this block size, and its context length."""
        if self._cached is None:
            block = self.blocks.gather(1, self.positions[:, None].long() // size)[:, 0]
            self._cached = block * size + self.positions % size, self.positions.int() + 1
        return self._cached


@triton.jit
def _attend(
    query: tl.tensor,
    key: tl.tensor,
    value: tl.tensor,
    cache: tl.tensor,
    positions: tl.tensor,
    blocks: tl.tensor,
    output: tl.tensor,
    qkv_stride: tl.constexpr,
    position_stride: tl.constexpr,
    block_stride: tl.constexpr,
    heads: tl.constexpr,
    size: tl.constexpr,
    block_size: tl.constexpr,
    tile: tl.constexpr,
    store: tl.constexpr,
    read: tl.constexpr,
    early: tl.constexpr,
) -> None:
    if early:  # a programmatic dependent launch, as in `nn.cuda`
        gdc_launch_dependents()
        gdc_wait()
    row, head = tl.program_id(0) // heads, tl.program_id(0) % heads
    position = tl.load(positions + row * position_stride)
    table = blocks + row * block_stride
    channel = tl.arange(0, size)
    own = row * qkv_stride + head * size + channel
    own_key = tl.load(key + own).to(cache.dtype.element_ty)
    own_value = tl.load(value + own).to(cache.dtype.element_ty)
    if store:
        own_block = tl.load(table + position // block_size).to(tl.int64)
        slot = cache + ((own_block * heads + head) * block_size + position % block_size) * (2 * size)
        tl.store(slot + channel, own_key)
        tl.store(slot + size + channel, own_value)
    if read:
        q = tl.load(query + own).to(tl.float32) * size**-0.5
        # Each lane of the tile keeps an online softmax of its own, so the loop never reduces across lanes.
        # Lane 0 starts with the row's own token.
        lane = tl.arange(0, tile)
        row_max = tl.zeros([tile], tl.float32) + tl.sum(q * own_key.to(tl.float32))
        exp_sum = (lane == 0).to(tl.float32)
        acc = exp_sum[:, None] * own_value.to(tl.float32)[None, :]
        for start in tl.range(0, position, tile, num_stages=3):
            at = start + lane
            past = at < position
            block = tl.load(table + at // block_size, mask=past, other=0).to(tl.int64)
            entry = ((block * heads + head) * block_size + at % block_size) * (2 * size)
            pointers = cache + entry[:, None] + channel[None, :]
            keys = tl.load(pointers, mask=past[:, None], other=0.0).to(tl.float32)
            values = tl.load(pointers + size, mask=past[:, None], other=0.0).to(tl.float32)
            score = tl.where(past, tl.sum(keys * q[None, :], 1), float("-inf"))
            new_max = tl.maximum(row_max, score)
            rescale, weight = tl.exp(row_max - new_max), tl.exp(score - new_max)
            exp_sum = exp_sum * rescale + weight
            acc = acc * rescale[:, None] + weight[:, None] * values
            row_max = new_max
        lane_scale = tl.exp(row_max - tl.max(row_max))
        result = tl.sum(acc * lane_scale[:, None], 0) / tl.sum(exp_sum * lane_scale)
        tl.store(output + (row * heads + head) * size + channel, result)


@triton.jit
def _past(
    cache: tl.tensor,
    table: tl.tensor,
    at: tl.tensor,
    position: tl.tensor,
    head: tl.tensor,
    heads: tl.constexpr,
    size: tl.constexpr,
    block_size: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor]:
    block = tl.load(table + at // block_size, mask=at < position, other=0).to(tl.int64)
    entry = ((block * heads + head) * block_size + at % block_size) * (2 * size)
    pointers, past = cache + entry[:, None] + tl.arange(0, size)[None, :], (at < position)[:, None]
    return tl.load(pointers, mask=past, other=0.0), tl.load(pointers + size, mask=past, other=0.0)


@triton.jit
def _attend_few(
    query: tl.tensor,
    key: tl.tensor,
    value: tl.tensor,
    cache: tl.tensor,
    positions: tl.tensor,
    blocks: tl.tensor,
    output: tl.tensor,
    qkv_stride: tl.constexpr,
    position_stride: tl.constexpr,
    block_stride: tl.constexpr,
    heads: tl.constexpr,
    size: tl.constexpr,
    block_size: tl.constexpr,
    tile: tl.constexpr,
    early: tl.constexpr,
) -> None:
    """Decoding for a few rows, where the cost is waiting for memory.

    The past comes from earlier steps, so one wide tile of it is read while the query is still being computed.
    """
    if early:
        gdc_launch_dependents()
    row, head = tl.program_id(0) // heads, tl.program_id(0) % heads
    position, table = tl.load(positions + row * position_stride), blocks + row * block_stride
    channel, lane = tl.arange(0, size), tl.arange(0, tile)
    own_block = tl.load(table + position // block_size).to(tl.int64)
    keys, values = _past(cache, table, lane, position, head, heads, size, block_size)
    if early:
        gdc_wait()
    own = row * qkv_stride + head * size + channel
    q = tl.load(query + own).to(tl.float32) * size**-0.5
    own_key = tl.load(key + own).to(cache.dtype.element_ty)
    own_value = tl.load(value + own).to(cache.dtype.element_ty)
    slot = cache + ((own_block * heads + head) * block_size + position % block_size) * (2 * size)
    tl.store(slot + channel, own_key)
    tl.store(slot + size + channel, own_value)
    top, exp_sum, acc = tl.sum(q * own_key.to(tl.float32)), 1.0, own_value.to(tl.float32)
    for start in range(0, position, tile):
        if start > 0:
            keys, values = _past(cache, table, start + lane, position, head, heads, size, block_size)
        score = tl.where(start + lane < position, tl.sum(keys.to(tl.float32) * q[None, :], 1), float("-inf"))
        new_top = tl.maximum(top, tl.max(score))
        rescale, weight = tl.exp(top - new_top), tl.exp(score - new_top)
        exp_sum = exp_sum * rescale + tl.sum(weight)
        acc = acc * rescale + tl.sum(weight[:, None] * values.to(tl.float32), 0)
        top = new_top
    tl.store(output + (row * heads + head) * size + channel, acc / exp_sum)


def _tile_and_warps(programs: int, decoding: bool) -> tuple[int, int]:
    """Few programs finish soonest with wide tiles; many fill the GPU better with narrow ones."""
    return (32, 4) if programs <= 256 else (32, 2) if programs <= 1024 else (16, 2) if decoding else (8, 1)


def attend_on_gpu(
    query: Tensor, key: Tensor, value: Tensor, cache: Tensor, rows: RowMetadata, output: Tensor
) -> None:
    (count, heads, size), positions, blocks = query.shape, rows.positions, rows.blocks
    assert query.stride() == key.stride() == value.stride()
    early = count * heads <= 1024 and cuda.supported(query.device, query.dtype)
    tensors = query, key, value, cache, positions, blocks, output
    given = *tensors, query.stride(0), positions.stride(0), blocks.stride(0), heads, size, cache.shape[2]
    if rows.decoding and count * heads <= FEW_PROGRAMS:
        room = {"num_warps": 8, "maxnreg": 128}  # half a multiprocessor, to fit beside another kernel
        _attend_few[(count * heads,)](*given, _FEW_NUMBERS // size, early, launch_pdl=early, **room)
        return
    tile, warps = _tile_and_warps(count * heads, rows.decoding)
    # Rows of one sequence read each other's keys, so a prefill stores them all first.
    for store, read in [(True, True)] if rows.decoding else [(True, False), (False, True)]:
        _attend[(count * heads,)](*given, tile, store, read, early, num_warps=warps, launch_pdl=early)
