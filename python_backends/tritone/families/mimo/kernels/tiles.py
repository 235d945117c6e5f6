"""Attention over many sequences that lie end to end, by tiles of rows that each belong to one."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tritone.core.tensors import Array

TILE = 64  # rows
PAGE = 32  # rows of a cache


class Runs:
    """For each sequence, its positions from a start to a stop."""

    def __init__(self, starts: Array, stops: Array) -> None:
        self.starts, self.stops, self.counts = starts, stops, stops - starts
        self.origins = np.cumsum(self.counts) - stops  # where each would have its position 0
        self.owners = np.repeat(np.arange(len(starts)), self.counts)
        self.positions = np.arange(len(self.owners)) - self.origins[self.owners]

    def tiles(self, cached: bool) -> Array:
        """A row has a tile's first row, rows and first position, and its keys' first, stop and home.

        With a cache, a sequence sees its earlier positions too, and its home is its page table. Without,
        it is its origin.
        """
        tiles = Runs(np.zeros_like(self.counts), -(-self.counts // TILE))
        owners = tiles.owners
        starts, stops, origins = self.starts[owners], self.stops[owners], self.origins[owners]
        positions = starts + tiles.positions * TILE
        first, home = (np.zeros_like(owners), owners) if cached else (starts, origins)
        columns = origins + positions, np.minimum(TILE, stops - positions), positions, first, stops, home
        return np.stack(columns, 1, dtype=np.int32)


class Window(NamedTuple):
    """How many rows a row sees on each side."""

    left: int
    right: int


def attend_in_torch(
    query: Tensor, keys: Tensor, values: Tensor, tiles: Tensor, tables: Tensor | None, window: Window
) -> Tensor:
    """The first three are [rows, heads, head size]. A tile of no rows is padding."""
    output = torch.zeros_like(query)
    for row, count, position, first, stop, home in tiles[tiles[:, 1] > 0].tolist():
        low, high = max(first, position - window.left), min(stop, position + count + window.right)
        at = torch.arange(low, high, device=query.device)
        entries = home + at if tables is None else tables[home, at // PAGE] * PAGE + at % PAGE
        ahead = at - torch.arange(position, position + count, device=query.device)[:, None]
        parts = query[row : row + count], keys[entries], values[entries]
        q, k, v = (part.transpose(0, 1)[None] for part in parts)
        visible = (ahead >= -window.left) & (ahead <= window.right)
        output[row : row + count] = functional.scaled_dot_product_attention(q, k, v, visible)[0].transpose(
            0, 1
        )
    return output


def on(device: torch.device, array: Array) -> Tensor:
    return torch.from_numpy(array).to(device, non_blocking=True)
