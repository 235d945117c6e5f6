"""`tiles.attend_in_torch` as one GPU kernel."""

import triton
import triton.language as tl
from torch import Tensor

from tritone.families.mimo.kernels.tiles import PAGE, TILE, Window


@triton.jit
def _attend(
    query: tl.tensor,
    keys: tl.tensor,
    values: tl.tensor,
    tiles: tl.tensor,
    tables: tl.tensor,
    output: tl.tensor,
    table_stride: tl.constexpr,  # 0 without a cache
    left: tl.constexpr,
    right: tl.constexpr,
    heads: tl.constexpr,
    size: tl.constexpr,
    padded_size: tl.constexpr,
    page: tl.constexpr,
    rows: tl.constexpr,
    step: tl.constexpr,
) -> None:
    """A program is one head of one tile."""
    tile, head = tiles + tl.program_id(0) // heads * 6, tl.program_id(0) % heads
    row, count, position = tl.load(tile), tl.load(tile + 1), tl.load(tile + 2)
    low = tl.maximum(tl.load(tile + 3), position - left)
    high = tl.minimum(tl.load(tile + 4), position + count + right)
    kv_base = tl.load(tile + 5)
    line, channel = tl.arange(0, rows)[:, None], tl.arange(0, padded_size)[None, :]
    own, mask = ((row + line) * heads + head) * size + channel, (line < count) & (channel < size)
    q = tl.load(query + own, mask, other=0.0)
    row_max, exp_sum = tl.full([rows], -1e30, tl.float32), tl.zeros([rows], tl.float32)
    acc = tl.zeros([rows, padded_size], tl.float32)
    for start in range(low, high, step):
        at = start + tl.arange(0, step)
        inside = at < high
        if table_stride > 0:
            entry = tl.load(tables + kv_base * table_stride + at // page, inside, other=0) * page + at % page
        else:
            entry = kv_base + at
        places = (entry.to(tl.int64)[:, None] * heads + head) * size + channel
        kv_mask = inside[:, None] & (channel < size)
        k, v = tl.load(keys + places, kv_mask, other=0.0), tl.load(values + places, kv_mask, other=0.0)
        distance = at[None, :] - (position + line)
        visible = inside[None, :] & (distance >= -left) & (distance <= right)
        score = tl.where(visible, tl.dot(q, tl.trans(k), input_precision="ieee") * size**-0.5, -float("inf"))
        new_max = tl.maximum(row_max, tl.max(score, 1))
        rescale, weight = tl.exp(row_max - new_max), tl.exp(score - new_max[:, None])
        exp_sum = exp_sum * rescale + tl.sum(weight, 1)
        acc = acc * rescale[:, None] + tl.dot(weight.to(q.dtype), v, input_precision="ieee")
        row_max = new_max
    tl.store(output + own, acc / tl.maximum(exp_sum, 1e-30)[:, None], mask)


def attend_on_gpu(
    query: Tensor, keys: Tensor, values: Tensor, tiles: Tensor, tables: Tensor | None, window: Window
) -> Tensor:
    """Rows that no tile covers are left unset."""
    assert all(tensor.is_contiguous() for tensor in (query, keys, values, tiles))
    _, heads, size = query.shape
    output = query.new_empty(query.shape)
    _attend[(len(tiles) * heads,)](
        *(query, keys, values, tiles, tiles if tables is None else tables, output),
        *(0 if tables is None else tables.stride(0), *window),
        *(heads, size, max(16, triton.next_power_of_2(size)), PAGE, TILE),
        step=64 if query.element_size() == 2 else 16,  # float32 has no tensor cores, and needs the registers
        num_warps=4,
        num_stages=2,
    )
    return output
