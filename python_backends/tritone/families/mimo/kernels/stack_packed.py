"""A stack of layers over packed sequences, so that a CUDA graph fixes only the total number of rows."""

from functools import partial

import torch
from torch import Tensor

from tritone.families.mimo.codec.spans import PIECE, ROWS_PER_FRAME
from tritone.families.mimo.kernels.tiles import PAGE, TILE, Ranges, Window, attend_in_torch, to_device
from tritone.families.mimo.model.decoder import Stack
from tritone.nn.graphs import Graphed, bucket_sizes

MAX_SEQUENCES = 128
PIECE_PAGES = -(-PIECE * ROWS_PER_FRAME // PAGE)


class PackedStack:
    def __init__(self, stack: Stack, window: Window, capacity: int, pages: int = 0) -> None:
        """One call takes at most `capacity` rows. With `pages`, keys and values are kept between calls."""
        self._stack, self._window = stack, window
        like = stack.layer_norm.weight
        self._device = like.device
        self._rows, self._output = like.new_zeros(2, capacity, len(like))
        self._positions, self._entries = like.new_zeros(2, capacity, dtype=torch.int64)
        self._tiles = like.new_zeros(_most_tiles(capacity), 6, dtype=torch.int32)
        self._tables = like.new_zeros(MAX_SEQUENCES, PIECE_PAGES, dtype=torch.int32)
        self._cache = like.new_empty(len(stack.layers), 2, pages * PAGE, stack.heads, stack.head_size)
        self._cached = pages > 0
        self._graphs = Graphed(self._run_fused if like.is_cuda else self._run, bucket_sizes(32, capacity))
        if like.is_cuda:
            from tritone.families.mimo.kernels.stack_fused import FusedStack
            from tritone.families.mimo.kernels.tiles_kernel import attend_on_gpu

            self._fused, self._attend_on_gpu = FusedStack(stack), attend_on_gpu
            torch.cuda.synchronize()
            with torch.cuda.stream(torch.cuda.Stream()):
                self._graphs.capture(torch.cuda.graph_pool_handle())

    def __call__(self, rows: Tensor, ranges: Ranges, paging: tuple[Tensor, Tensor] | None = None) -> Tensor:
        """Valid until the next call. `paging` is each sequence's pages, and each row's entry in them."""
        count, tiles = len(rows), ranges.tiles(self._cached)
        padded = self._graphs.padded(count)
        self._rows[:count], self._positions[:count] = rows, to_device(self._device, ranges.positions)
        self._tiles[: len(tiles)], self._tiles[len(tiles) :] = to_device(self._device, tiles), 0
        if paging:
            tables, entries = paging
            self._tables[: len(tables), : tables.shape[1]] = tables
            self._entries[:count], self._entries[count:padded] = entries, 0  # page 0 is for padding
        self._graphs(padded)
        return self._output[:count]

    def _run_fused(self, count: int) -> None:
        tiles, tables = self._tiles[: _most_tiles(count)], self._tables if self._cached else None
        attend = partial(self._attend_on_gpu, tiles=tiles, tables=tables, window=self._window)
        paging = (self._cache, self._entries[:count]) if self._cached else None
        self._output[:count] = self._fused(self._rows[:count], self._positions[:count], attend, paging)

    def _run(self, count: int) -> None:
        attends = (partial(self._attend, layer) for layer in range(len(self._cache)))
        self._output[:count] = self._stack(self._rows[:count], self._positions[:count], attends)

    def _attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        tiles = self._tiles[: _most_tiles(len(query))]
        if not self._cached:
            return attend_in_torch(query, key, value, tiles, None, self._window)
        (keys, values), entries = self._cache[layer], self._entries[: len(query)]
        keys.index_copy_(0, entries, key)
        values.index_copy_(0, entries, value)
        return attend_in_torch(query, keys, values, tiles, self._tables, self._window)


def _most_tiles(rows: int) -> int:
    return rows // TILE + min(rows, MAX_SEQUENCES)
