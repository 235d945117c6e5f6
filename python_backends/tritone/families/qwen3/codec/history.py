"""The decoder's operations that look back in time, on packed streams, in plain PyTorch.

A pass holds a run of frames from each of many streams, end to end, channels last. A layer has a fixed number
of rows for each frame, and a table says where each frame belongs. The rows from before a stream's run are in
the layer's `history`, [slots, reach, width], where row r of a stream is at r % reach. Rows from before the
stream's start count as zero, so a slot never needs clearing.

`kernels/codec.py` has the same functions for a GPU.
"""

from typing import NamedTuple

import torch
from torch import Tensor

# The table's columns: a frame's slot, its number in its stream, and its run's frames before and after it.
SLOT, POSITION, BEFORE, AFTER = range(4)
COLUMNS = 4


class Convolution(NamedTuple):
    """A causal convolution, and the Snake that follows it."""

    weight: Tensor  # [taps, inputs, outputs]; tap t is for the row t * dilation before
    bias: Tensor  # float32
    dilation: int
    snake: Tensor | None  # its frequencies and gains, [2, outputs] in float32


def windows(x: Tensor, history: Tensor, table: Tensor, back: Tensor, rows: Tensor | None = None) -> Tensor:
    """[rows, len(back), width]: for all rows or these, those that lie `back` rows before in the stream."""
    rows, rate = (
        (torch.arange(len(x), device=x.device) if rows is None else rows)[:, None],
        len(x) // len(table),
    )
    frames = table[rows // rate]
    position, in_run = (frames[..., column] * rate + rows % rate - back for column in (POSITION, BEFORE))
    earlier = history[frames[..., SLOT], position % history.shape[1]]
    found = torch.where(in_run[..., None] >= 0, x[(rows - back).clamp(min=0)], earlier)
    return found.masked_fill(position[..., None] < 0, 0)


def remember(x: Tensor, history: Tensor, table: Tensor) -> None:
    """Keep the last rows of each run."""
    rate, reach = len(x) // len(table), history.shape[1]
    rows = _within(reach, table[:, AFTER, None] * rate + torch.arange(rate, device=x.device).flip(0))
    frames = table[rows // rate]
    history[frames[:, SLOT], (frames[:, POSITION] * rate + rows % rate) % reach] = x[rows]


def convolve(
    x: Tensor,
    history: Tensor | None,
    table: Tensor,
    conv: Convolution,
    residual: Tensor | None,
    summed: Tensor | None,
    activated: Tensor | None,
) -> None:
    """Writes conv(x) + residual to `summed`, and its Snake to `activated`. One tap needs no history."""
    y = x @ conv.weight[0]
    if history is not None:
        for tap, weight in enumerate(conv.weight[1:], 1):
            y[tap * conv.dilation :].addmm_(x[: -tap * conv.dilation], weight)
        # A run's first rows have seen the run before it, and not their own history.
        in_frame = torch.arange(len(x) // len(table), device=x.device)
        rows = _within(history.shape[1], table[:, BEFORE, None] * len(in_frame) + in_frame)
        back = torch.arange(len(conv.weight), device=x.device) * conv.dilation
        y[rows] = windows(x, history, table, back, rows).flatten(1) @ conv.weight.flatten(0, 1)
    y = y + conv.bias + (0 if residual is None else residual)
    if summed is not None:
        summed.copy_(y)
    if activated is not None and conv.snake is not None:
        activated.copy_(y + conv.snake[1] * torch.sin(conv.snake[0] * y) ** 2)


def attend(query: Tensor, key_value: Tensor, history: Tensor, table: Tensor, cos_sin: Tensor) -> Tensor:
    """Attention over a window of len(cos_sin) frames. Keys are kept without RoPE.

    A score depends only on the distance between its rows, so the query is rotated by each distance instead.
    """
    back, size = torch.arange(len(cos_sin), device=query.device), cos_sin.shape[1]
    key, value = windows(key_value, history, table, back).float().unflatten(2, (2, -1, size)).unbind(2)
    (a, b), (cos, sin) = query.unflatten(1, (1, -1, size)).chunk(2, -1), cos_sin[:, None].chunk(2, -1)
    scores = (torch.cat([a * cos - b * sin, b * cos + a * sin], -1) * key).sum(-1) / size**0.5
    weights = scores.masked_fill((back > table[:, POSITION, None])[..., None], -torch.inf).softmax(1)
    return (weights[..., None] * value).sum(1).flatten(1).to(query.dtype)


def _within(reach: int, distances: Tensor) -> Tensor:
    """The rows that are near an end of their run, given each one's distance from it."""
    return (distances.flatten() < reach).nonzero()[:, 0]
