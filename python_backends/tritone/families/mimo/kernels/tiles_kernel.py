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
    lanes: tl.constexpr,
    page: tl.constexpr,
    rows: tl.constexpr,
    step: tl.constexpr,
) -> None:
    """A program is one head of one tile."""
    tile, head = tiles + tl.program_id(0) // heads * 6, tl.program_id(0) % heads
    row, count, position = tl.load(tile), tl.load(tile + 1), tl.load(tile + 2)
    low = tl.maximum(tl.load(tile + 3), position - left)
    high = tl.minimum(tl.load(tile + 4), position + count + right)
    home = tl.load(tile + 5)
    line, channel = tl.arange(0, rows)[:, None], tl.arange(0, lanes)[None, :]
    own, real = ((row + line) * heads + head) * size + channel, (line < count) & (channel < size)
    q = tl.load(query + own, real, other=0.0)
    peak, mass = tl.full([rows], -1e30, tl.float32), tl.zeros([rows], tl.float32)
    total = tl.zeros([rows, lanes], tl.float32)
    for start in range(low, high, step):
        at = start + tl.arange(0, step)
        inside = at < high
        if table_stride > 0:
            entry = tl.load(tables + home * table_stride + at // page, inside, other=0) * page + at % page
        else:
            entry = home + at
        places = (entry.to(tl.int64)[:, None] * heads + head) * size + channel
        wanted = inside[:, None] & (channel < size)
        k, v = tl.load(keys + places, wanted, other=0.0), tl.load(values + places, wanted, other=0.0)
        ahead = at[None, :] - (position + line)
        visible = inside[None, :] & (ahead >= -left) & (ahead <= right)
        score = tl.where(visible, tl.dot(q, tl.trans(k), input_precision="ieee") * size**-0.5, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(score, 1))
        fade, weight = tl.exp(peak - new_peak), tl.exp(score - new_peak[:, None])
        mass = mass * fade + tl.sum(weight, 1)
        total = total * fade[:, None] + tl.dot(weight.to(q.dtype), v, input_precision="ieee")
        peak = new_peak
    tl.store(output + own, total / tl.maximum(mass, 1e-30)[:, None], real)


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
