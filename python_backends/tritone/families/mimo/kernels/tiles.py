"""Sliding-window attention over packed sequences, in tiles of rows that each belong to one sequence."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tritone.core.tensors import Array

TILE = 64  # rows
PAGE = 32  # rows of a cache


class Ranges:
    """A range of positions for each sequence, packed into rows. `owners` is each row's sequence."""

    def __init__(self, starts: Array, stops: Array) -> None:
        self.starts, self.stops, self.counts = starts, stops, stops - starts
        self.origins = np.cumsum(self.counts) - stops  # where each would have its position 0
        self.owners = np.repeat(np.arange(len(starts)), self.counts)
        self.positions = np.arange(len(self.owners)) - self.origins[self.owners]

    def tiles(self, cached: bool) -> Array:
        """For each tile: its first row, row count and first position, and its keys' start, stop and base.

        With a KV cache, earlier positions are visible too, and the base is a page table. Without, an origin.
        """
        tiles = Ranges(np.zeros_like(self.counts), -(-self.counts // TILE))
        owners = tiles.owners
        starts, stops, origins = self.starts[owners], self.stops[owners], self.origins[owners]
        positions = starts + tiles.positions * TILE
        first, kv_base = (np.zeros_like(owners), owners) if cached else (starts, origins)
        columns = origins + positions, np.minimum(TILE, stops - positions), positions, first, stops, kv_base
        return np.stack(columns, 1, dtype=np.int32)


class Window(NamedTuple):
    """How many rows a row attends to on each side."""

    left: int
    right: int


def attend_in_torch(
    query: Tensor, keys: Tensor, values: Tensor, tiles: Tensor, tables: Tensor | None, window: Window
) -> Tensor:
    """The first three are [rows, heads, head size]. A tile of no rows is padding."""
    output = torch.zeros_like(query)
    for row, count, position, first, stop, kv_base in tiles[tiles[:, 1] > 0].tolist():
        low, high = max(first, position - window.left), min(stop, position + count + window.right)
        at = torch.arange(low, high, device=query.device)
        entries = kv_base + at if tables is None else tables[kv_base, at // PAGE] * PAGE + at % PAGE
        distance = at - torch.arange(position, position + count, device=query.device)[:, None]
        parts = query[row : row + count], keys[entries], values[entries]
        q, k, v = (part.transpose(0, 1)[None] for part in parts)
        visible = (distance >= -window.left) & (distance <= window.right)
        attended = functional.scaled_dot_product_attention(q, k, v, visible)
        output[row : row + count] = attended[0].transpose(0, 1)
    return output


def to_device(device: torch.device, array: Array) -> Tensor:
    return torch.from_numpy(array).to(device, non_blocking=True)
