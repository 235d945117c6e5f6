"""The functions of `codec/history.py` as GPU kernels. Sizes are arguments, so few variants are compiled."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from tritone.families.qwen3.codec import history as plain
from tritone.families.qwen3.codec.history import Convolution

SLOT, POSITION, BEFORE, AFTER, COLUMNS = map(
    tl.constexpr, (plain.SLOT, plain.POSITION, plain.BEFORE, plain.AFTER, plain.COLUMNS)
)
_BUSY_TILES = 96  # fewer large tiles than this would leave many of a GPU's cores idle
_DEEP = 512  # inputs over all taps; with fewer, memory is the limit, and a core should hold several tiles


@triton.jit
def _sine_squared(x: tl.tensor) -> tl.tensor:
    """By its period and Taylor's series, to 2e-7. The library's sine takes several times as long."""
    turns = x * 0.3183098861837907
    t = (turns - tl.floor(turns + 0.5)) * 3.141592653589793
    u = t * t
    sine = t + t * u * (-1 / 6 + u * (1 / 120 + u * (-1 / 5040 + u * (1 / 362880 - u * (1 / 39916800)))))
    return sine * sine


@triton.jit(do_not_specialize=["rows", "rate", "taps", "dilation", "reach"])
def _convolve(
    x: tl.tensor,
    history: tl.tensor,
    table: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    snake: tl.tensor,
    residual: tl.tensor,
    summed: tl.tensor,
    activated: tl.tensor,
    rows: tl.tensor,
    rate: tl.tensor,
    taps: tl.tensor,
    dilation: tl.tensor,
    reach: tl.tensor,
    slot_stride: tl.tensor,
    inputs: tl.tensor,
    outputs: tl.tensor,
    tile_rows: tl.constexpr,
    tile_inputs: tl.constexpr,
    tile_outputs: tl.constexpr,
) -> None:
    across, depth = tl.cdiv(outputs, tile_outputs), tl.cdiv(inputs, tile_inputs)
    row = tl.program_id(0) // across * tile_rows + tl.arange(0, tile_rows)
    column = tl.program_id(0) % across * tile_outputs + tl.arange(0, tile_outputs)
    inside, wanted = row < rows, column < outputs
    if history is not None:
        frame = table + tl.minimum(row, rows - 1) // rate * COLUMNS
        position = tl.where(inside, tl.load(frame + POSITION) * rate + row % rate, -1)
        in_run = tl.load(frame + BEFORE) * rate + row % rate
        slot, in_ring = tl.load(frame + SLOT).to(tl.int64) * slot_stride, position % reach

    result = tl.zeros([tile_rows, tile_outputs], tl.float32)
    for step in range(taps * depth):
        tap, inner = step // depth, step % depth * tile_inputs + tl.arange(0, tile_inputs)
        back = tap * dilation
        source, exists = x + (row - back) * inputs, inside
        if history is not None:
            earlier = tl.where(in_ring >= back, in_ring - back, in_ring - back + reach)
            source = tl.where(in_run >= back, source, history + slot + earlier * inputs)
            exists = position >= back
        samples = tl.load(source[:, None] + inner[None, :], exists[:, None] & (inner < inputs)[None, :], 0.0)
        taken = weight + (tap * inputs + inner)[:, None] * outputs + column[None, :]
        weights = tl.load(taken, (inner < inputs)[:, None] & wanted[None, :], 0.0)
        result = tl.dot(samples, weights, result, input_precision="ieee")

    at, stored = row[:, None] * outputs + column[None, :], inside[:, None] & wanted[None, :]
    result += tl.load(bias + column, wanted, 0.0)[None, :]
    if residual is not None:
        result += tl.load(residual + at, stored, 0.0).to(tl.float32)
    if summed is not None:
        tl.store(summed + at, result, stored)
    if activated is not None:
        frequency, gain = tl.load(snake + column, wanted, 0.0), tl.load(snake + outputs + column, wanted, 0.0)
        tl.store(activated + at, result + gain[None, :] * _sine_squared(frequency[None, :] * result), stored)


def _tiles(x: Tensor, taps: int, outputs: int) -> dict[str, int]:
    rows, inputs = x.shape
    tensor_cores = x.itemsize == 2 and (not x.is_cuda or torch.cuda.get_device_capability(x.device)[0] >= 8)
    tile_inputs = 64 if tensor_cores and inputs % 64 == 0 else 32
    if outputs <= 16:
        tile, warps, stages = (128, tile_inputs, 16), 4, 3
    elif not tensor_cores or triton.cdiv(rows, 128) * triton.cdiv(outputs, 128) < _BUSY_TILES:
        tile, warps, stages = (64, tile_inputs, 32), 4, 4
    elif taps * inputs < _DEEP:
        tile, warps, stages = (128, tile_inputs, 64 if outputs % 64 == 0 else 32), 8, 3
    else:
        tile, warps, stages = (128, tile_inputs, 128), 8, 3
    names = "tile_rows", "tile_inputs", "tile_outputs", "num_warps", "num_stages"
    return dict(zip(names, (*tile, warps, stages), strict=True))


def convolve(
    x: Tensor,
    history: Tensor | None,
    table: Tensor,
    conv: Convolution,
    residual: Tensor | None,
    summed: Tensor | None,
    activated: Tensor | None,
) -> None:
    (taps, inputs, outputs), rows = conv.weight.shape, len(x)
    reach, slot_stride = (0, 0) if history is None else (history.shape[1], history.stride(0))
    tiles = _tiles(x, taps, outputs)
    _convolve[(triton.cdiv(rows, tiles["tile_rows"]) * triton.cdiv(outputs, tiles["tile_outputs"]),)](
        *(x, history, table, conv.weight, conv.bias, conv.snake, residual, summed, activated),
        *(rows, rows // len(table), taps, conv.dilation, reach, slot_stride, inputs, outputs),
        **tiles,
    )


@triton.jit(do_not_specialize=["rate", "reach"])
def _remember(
    x: tl.tensor,
    history: tl.tensor,
    table: tl.tensor,
    rate: tl.tensor,
    reach: tl.tensor,
    row_stride: tl.tensor,
    slot_stride: tl.tensor,
    width: tl.tensor,
    block: tl.constexpr,
) -> None:
    """A program has one of a frame's last rows."""
    number, later = tl.program_id(0), tl.program_id(1)
    frame, row = table + number * COLUMNS, rate - 1 - later
    if tl.load(frame + AFTER) * rate + later < reach:
        slot = tl.load(frame + SLOT).to(tl.int64) * slot_stride
        target = history + slot + (tl.load(frame + POSITION) * rate + row) % reach * width
        source = x + (number * rate + row) * row_stride
        for start in range(0, width, block):
            column = start + tl.arange(0, block)
            tl.store(target + column, tl.load(source + column, column < width), column < width)


def remember(x: Tensor, history: Tensor, table: Tensor) -> None:
    rate, (_, reach, width) = len(x) // len(table), history.shape
    _remember[len(table), min(rate, reach)](
        x, history, table, rate, reach, x.stride(0), history.stride(0), width, block=512, num_warps=2
    )


@triton.jit
def _attend(
    query: tl.tensor,
    key_value: tl.tensor,
    history: tl.tensor,
    table: tl.tensor,
    cos_sin: tl.tensor,
    attended: tl.tensor,
    row_stride: tl.tensor,
    slot_stride: tl.tensor,
    width: tl.constexpr,
    size: tl.constexpr,
    window: tl.constexpr,
    padded_window: tl.constexpr,
) -> None:
    """A program has one head of one frame."""
    number, head = tl.program_id(0), tl.program_id(1) * size
    frame, back, half = table + number * COLUMNS, tl.arange(0, padded_window), tl.arange(0, size // 2)
    position = tl.load(frame + POSITION) - back
    seen = (back < window) & (position >= 0)
    slot = tl.load(frame + SLOT).to(tl.int64) * slot_stride
    earlier = history + slot + position % (window - 1) * (2 * width)
    rows = tl.where(back <= tl.load(frame + BEFORE), key_value + (number - back) * row_stride, earlier) + head

    own = query + number * row_stride + head + half
    a, b = tl.load(own).to(tl.float32)[None, :], tl.load(own + size // 2).to(tl.float32)[None, :]
    angles, keys = cos_sin + back[:, None] * size + half[None, :], rows[:, None] + half[None, :]
    cos, sin = tl.load(angles, seen[:, None], 0.0), tl.load(angles + size // 2, seen[:, None], 0.0)
    products = (a * cos - b * sin) * tl.load(keys, seen[:, None], 0.0).to(tl.float32)
    products += (b * cos + a * sin) * tl.load(keys + size // 2, seen[:, None], 0.0).to(tl.float32)
    scores = tl.where(seen, tl.sum(products, 1) * size**-0.5, float("-inf"))
    weights = tl.exp(scores - tl.max(scores, 0))

    column = tl.arange(0, size)
    values = tl.load(rows[:, None] + width + column[None, :], seen[:, None], 0.0).to(tl.float32)
    result = tl.sum(weights[:, None] * values, 0) / tl.sum(weights, 0)
    tl.store(attended + number * width + head + column, result)


def attend(query: Tensor, key_value: Tensor, history: Tensor, table: Tensor, cos_sin: Tensor) -> Tensor:
    """`query` and `key_value` are columns of one matrix. The head size is a power of two."""
    (frames, width), (window, size) = query.shape, cos_sin.shape
    attended = query.new_empty(frames, width)
    _attend[frames, width // size](
        *(query, key_value, history, table, cos_sin, attended, query.stride(0), history.stride(0)),
        *(width, size, window, triton.next_power_of_2(window)),
    )
    return attended
