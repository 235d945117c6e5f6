"""Cross-attention on the encoder's output itself, which is half the size of a layer's keys and values.

As in MLA, the key projection is absorbed into the query and the value projection is applied afterwards, so
all heads read the same rows. As in stream-K, the tiles of all sources are dealt out evenly to one wave of
programs, and the parts of a source are merged at the end. `runners.beams.attention` has the same in PyTorch.
"""

import math
from functools import cache
from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

MAX_HEADS = 16  # the rows of one matrix instruction
MAX_ROW_BYTES = 2048  # wider queries and sums do not fit the registers
_MIN_SHARE = 32  # source rows for each program; with fewer, merging costs more than splitting saves


class Tiling(NamedTuple):
    tile: int  # source rows
    warps: int
    stages: int
    programs: int  # all resident at once


class Sources(NamedTuple):
    """What the searches of one pass read, in every layer."""

    states: Tensor  # [slots, positions, width]; the encoder's output
    slots: Tensor  # [searches]
    lengths: Tensor  # [searches]; 0 for a search that has ended
    ends: Tensor  # [searches]; the cumulative sum of their tiles
    tiling: Tiling

    @classmethod
    def plan(cls, states: Tensor, slots: Tensor, lengths: Tensor, tiling: Tiling | None = None) -> "Sources":
        tiling = tiling or _tiling(states.device)
        ends = ((lengths + (tiling.tile - 1)) // tiling.tile).cumsum(0, dtype=torch.int32)
        programs = min(tiling.programs, len(slots) * triton.cdiv(states.shape[1], _MIN_SHARE))
        return cls(states, slots.contiguous(), lengths, ends, tiling._replace(programs=programs))


@cache
def _tiling(device: torch.device) -> Tiling:
    """A program takes 100 KiB of shared memory, so two fit a multiprocessor of Hopper's."""
    processors = (
        torch.cuda.get_device_properties(device).multi_processor_count if device.type == "cuda" else 2
    )
    return Tiling(tile=16, warps=4, stages=3, programs=2 * processors)


@triton.jit(do_not_specialize=["searches", "programs"], do_not_specialize_on_alignment=["slots"])
def _attend_absorbed(
    queries: tl.tensor,
    states: tl.tensor,
    slots: tl.tensor,
    lengths: tl.tensor,
    ends: tl.tensor,
    parts: tl.tensor,
    log_sums: tl.tensor,
    searches: tl.tensor,
    programs: tl.tensor,
    positions: tl.constexpr,
    heads: tl.constexpr,
    width: tl.constexpr,
    scale: tl.constexpr,
    tile: tl.constexpr,
    groups: tl.constexpr,
    group_width: tl.constexpr,
) -> None:
    """Each warp has a group of channels, and so keeps its piece of the queries and sums in registers."""
    program, total = tl.program_id(0), tl.load(ends + searches - 1)
    share = tl.cdiv(total, programs)  # in tiles
    done, stop = program * share, tl.minimum((program + 1) * share, total)
    search = 0  # the first that has a tile in this program's share
    for base in range(0, searches, 1024):
        each = base + tl.arange(0, 1024)
        search += tl.sum((tl.load(ends + each, each < searches, other=total) <= done).to(tl.int32))
    head, row = tl.arange(0, 16)[None, :, None], tl.arange(0, tile)
    channel = tl.arange(0, groups)[:, None, None] * group_width + tl.arange(0, group_width)[None, None, :]
    mask = (head < heads) & (channel < width)
    while done < stop:
        length, end = tl.load(lengths + search), tl.load(ends + search)
        if length > 0:
            first = end - tl.cdiv(length, tile)
            source = states + tl.load(slots + search).to(tl.int64) * (positions * width)
            q = tl.load(queries + (head * searches + search) * width + channel, mask, other=0.0)
            row_max, exp_sum = tl.full([16], -1e30, tl.float32), tl.zeros([16], tl.float32)
            acc = tl.zeros([groups, 16, group_width], tl.float32)
            for step in range(done - first, tl.minimum(end, stop) - first):
                at = step * tile + row
                inside = (at < length)[None, :, None] & (channel < width)
                x = tl.load(source + at[None, :, None] * width + channel, inside, other=0.0)
                score = tl.sum(tl.dot(q, tl.trans(x, 0, 2, 1), input_precision="ieee"), 0)
                score = tl.where((at < length)[None, :], score * scale, -float("inf"))
                new_max = tl.maximum(row_max, tl.max(score, 1))
                rescale, weight = tl.exp2(row_max - new_max), tl.exp2(score - new_max[:, None])
                exp_sum = exp_sum * rescale + tl.sum(weight, 1)
                weights = tl.broadcast_to(weight.to(x.dtype)[None], groups, 16, tile)
                acc = tl.dot(weights, x, acc * rescale[None, :, None], input_precision="ieee")
                row_max = new_max
            # Both numbers only rise along the tiles, so their sum is a row of this part's own.
            part = head * (searches + programs) + search + program
            tl.store(parts + part * width + channel, acc * (1 / exp_sum)[None, :, None], mask)
            tl.store(log_sums + part, (row_max + tl.log2(exp_sum))[None, :, None], head < heads)
        done, search = end, search + 1


@triton.jit(do_not_specialize=["searches", "programs"])
def _merge(
    values: tl.tensor,
    log_sums: tl.tensor,
    ends: tl.tensor,
    bias: tl.tensor,
    output: tl.tensor,
    searches: tl.tensor,
    programs: tl.tensor,
    heads: tl.constexpr,
    size: tl.constexpr,
    padded_size: tl.constexpr,
    tile: tl.constexpr,
) -> None:
    search, head = tl.program_id(0) // heads, tl.program_id(0) % heads
    share = tl.maximum(tl.cdiv(tl.load(ends + searches - 1), programs), 1)
    first, end = tl.load(ends + search - 1, search > 0, other=0), tl.load(ends + search)
    stop, channel = tl.where(end > first, tl.cdiv(end, share), 0), tl.arange(0, padded_size)
    top, exp_sum, acc = -1e30, 0.0, tl.zeros([padded_size], tl.float32)
    for base in range(first // share, stop, tile):
        program = base + tl.arange(0, tile)
        part, inside = head * (searches + programs) + search + program, program < stop
        log_sum = tl.load(log_sums + part, inside, other=-float("inf"))
        value = tl.load(
            values + part[:, None] * size + channel, inside[:, None] & (channel < size), other=0.0
        )
        new_top = tl.maximum(top, tl.max(log_sum))
        rescale, weight = tl.exp2(top - new_top), tl.exp2(log_sum - new_top)
        exp_sum = exp_sum * rescale + tl.sum(weight)
        acc = acc * rescale + tl.sum(weight[:, None] * value, 0)
        top = new_top
    result = acc / tl.maximum(exp_sum, 1e-30) + tl.load(bias + head * size + channel, channel < size)
    tl.store(output + tl.program_id(0) * size + channel, result, channel < size)


def attend(query: Tensor, key_weight: Tensor, value_weight: Tensor, bias: Tensor, sources: Sources) -> Tensor:
    """`query` is [searches, heads * size], the weights are [heads, size, width], and `bias` is the values'.

    The keys' bias adds the same to every score of a head, so it has no effect.
    """
    (heads, size, width), searches, tiling = key_weight.shape, len(query), sources.tiling
    queries = torch.bmm(query.view(searches, heads, size).transpose(0, 1), key_weight)
    parts = query.new_empty(heads, searches + tiling.programs, width)
    log_sums, output = query.new_empty(parts.shape[:2], dtype=torch.float32), query.new_empty(query.shape)
    _attend_absorbed[(tiling.programs,)](
        *(queries, sources.states, sources.slots, sources.lengths, sources.ends, parts, log_sums),
        *(searches, tiling.programs, sources.states.shape[1], heads, width, size**-0.5 / math.log(2)),
        *(tiling.tile, tiling.warps, max(16, triton.next_power_of_2(width) // tiling.warps)),
        num_warps=tiling.warps,
        num_stages=tiling.stages,
    )
    values = torch.bmm(parts, value_weight.transpose(1, 2))
    _merge[(searches * heads,)](
        *(values, log_sums, sources.ends, bias, output, searches, tiling.programs),
        *(heads, size, triton.next_power_of_2(size), 32 if tiling.programs > 3 * searches else 4),
        num_warps=1,
    )
    return output
