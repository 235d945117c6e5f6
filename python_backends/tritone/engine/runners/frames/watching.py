"""The weight that chosen attention heads gave some positions, such as the text's, as each frame was made.

Fused attention keeps no weights. But each layer leaves the batch's queries in a buffer, and the keys are in
the KV cache. So the weights are computed again, outside the CUDA graphs, for the jobs that name heads.
"""

import itertools
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from vllm.distributed import get_tp_group

from tritone.core.tensors import Array
from tritone.engine.layers import PagedRotaryAttention
from tritone.engine.runners.frames.sequences import Sequence
from tritone.nn.decoder import Head
from tritone.nn.transfers import to_device_together, to_host

_MOST_SEQUENCES = 64  # whose keys are copied at once


class Attended(NamedTuple):
    """The weights of a pass, for sequences that name the same heads."""

    sequences: list[Sequence]
    weights: Tensor  # [sequences, steps, heads, the positions from `first`]
    first: int

    def of(self, number: int, frames: int) -> Array:
        """One sequence's `Progress.attention`. A position that it has not reached has no weight."""
        job = self.sequences[number].job
        own = self.weights[number, :frames, :, job.watched.start - self.first : job.watched.stop - self.first]
        padded = np.zeros((frames, len(job.heads), len(job.watched)), np.float32)
        padded[..., : own.shape[-1]] = own.numpy()
        return np.hstack(list(padded.swapaxes(0, 1))) if job.heads_apart else padded.mean(1)


class Watcher:
    def __init__(self, model: nn.Module, slots: int, dtype: torch.dtype, device: torch.device) -> None:
        self.layers = [module for module in model.modules() if isinstance(module, PagedRotaryAttention)]
        self.heads = heads = self.layers[0].heads  # on this tensor-parallel rank
        shape = len(self.layers), slots, heads.queries, heads.size
        self.queries = torch.zeros(shape, dtype=dtype, device=device)
        for layer, own in zip(self.layers, self.queries, strict=True):
            layer.kept_queries = own

    def watch(self, batch: list[Sequence], positions: Array, blocks: Array) -> list["Watch"]:
        """For a pass that starts at these positions."""
        by_heads, watches = defaultdict(list), []
        for number, each in enumerate(batch):
            if each.job.heads:
                by_heads[each.job.heads].append(number)
        for numbers in by_heads.values():
            for start in range(0, len(numbers), _MOST_SEQUENCES):
                own = numbers[start : start + _MOST_SEQUENCES]
                watches.append(Watch(self, [batch[n] for n in own], own, positions[own], blocks[own]))
        return watches


class Watch:
    """Some sequences that name the same heads, during one pass."""

    def __init__(
        self, watcher: Watcher, sequences: list[Sequence], rows: list[int], positions: Array, blocks: Array
    ) -> None:
        self._watcher, self._sequences = watcher, sequences
        self._heads: tuple[Head, ...] = sequences[0].job.heads
        given = rows, positions, blocks[:, : max(each.blocks for each in sequences)], self._heads
        self._rows, self._positions, self._blocks, heads = to_device_together(
            [np.array(each, np.int64) for each in given], watcher.queries.device
        )
        self._layers, per_rank = heads[:, 0], watcher.heads.queries
        self._ranks, self._local = heads[:, 1] // per_rank, heads[:, 1] % per_rank
        self._queries: list[Tensor] = []

    def keep_queries(self) -> None:
        """Call it after the backbone has been queued for each frame."""
        self._queries.append(self._watcher.queries[self._layers, self._rows[:, None], self._local])

    def attended(self) -> Attended:
        shape, ranks = self._watcher.heads, get_tp_group()
        queries = torch.stack(self._queries, 2).float() * shape.size**-0.5  # [sequences, heads, steps, size]
        positions = self._positions[:, None] + torch.arange(len(self._queries), device=queries.device)
        key_heads = self._local // (shape.queries // shape.keys)
        first = min(each.job.watched.start for each in self._sequences)
        last = max(each.job.watched.stop for each in self._sequences)
        parts, done = [], 0
        for layer, run in itertools.groupby(layer for layer, _ in self._heads):
            own = slice(done, done := done + len(list(run)))
            keys = self._keys(layer, key_heads[own])
            later = torch.arange(keys.shape[2], device=keys.device) > positions[:, None, :, None]
            parts.append(
                (queries[:, own] @ keys.mT).masked_fill_(later, -torch.inf).softmax(-1)[..., first:last]
            )
        weights = torch.cat(parts, 1).transpose(1, 2) * (self._ranks == ranks.rank_in_group)[:, None]
        return Attended(self._sequences, to_host(ranks.all_reduce(weights.contiguous())), first)

    def _keys(self, layer: int, key_heads: Tensor) -> Tensor:
        """[sequences, heads, positions, size]"""
        paged: Any = self._watcher.layers[layer].paged
        keys = paged.kv_cache[self._blocks[:, None], key_heads[:, None], :, : self._watcher.heads.size]
        if keys.dtype == torch.uint8:  # how vLLM allocates an FP8 cache
            keys = keys.view(paged.impl.fp8_dtype)
        return keys.float().flatten(2, 3)
