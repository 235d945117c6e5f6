"""Runs of frames through the packed decoder, in passes of bounded size. On a GPU these are CUDA graphs."""

from types import ModuleType
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tritone.core.tensors import Array
from tritone.families.qwen3.codec.decoder import Decoder
from tritone.families.qwen3.codec.history import AFTER, BEFORE, COLUMNS, POSITION, SLOT
from tritone.families.qwen3.codec.packed import Backend, Latents, Waveform
from tritone.nn.graphs import Graphed, bucket_sizes
from tritone.nn.transfers import to_device, to_device_together

_PADDING = np.zeros(COLUMNS, np.int32)
_PADDING[AFTER] = 1 << 16  # so far from its run's end that no history keeps it


class Run(NamedTuple):
    """The frames that take a slot's state from `position` on."""

    slot: int
    position: int
    codes: Array
    start: int  # the first frame whose audio is wanted, in the stream


class Passes:
    def __init__(
        self,
        decoder: Decoder,
        operations: ModuleType,
        device: torch.device,
        dtype: torch.dtype,
        capacity: int,
    ) -> None:
        """A pass has at most `capacity` frames. Call `allocate` before use."""
        self._backend, self._capacity, config = Backend(operations, device, dtype), capacity, decoder.config
        self._to_latents, self._to_waveform = (
            Latents(self._backend, decoder),
            Waveform(self._backend, decoder),
        )
        self._context, self.state_bytes = self._to_waveform.context, self._backend.state_size * dtype.itemsize
        self.decoded = 0  # frames, through the waveform half

        self._codes = torch.zeros(capacity, config.codebooks, dtype=torch.int32, device=device)
        self._table, self._audible_table = (
            torch.from_numpy(np.tile(_PADDING, (capacity, 1))).to(device) for _ in range(2)
        )
        self._audible = torch.zeros(capacity, dtype=torch.int32, device=device)  # rows of `_latents`
        self._latents = torch.zeros(capacity, config.decoder.latent_width, dtype=dtype, device=device)
        self._samples = torch.zeros(capacity, config.samples_per_frame, device=device)
        self._first_half = Graphed(self._run_first_half, bucket_sizes(min(4, capacity), capacity, 1))
        self._second_half = Graphed(self._run_second_half, bucket_sizes(1, capacity, per_doubling=8))

    @torch.inference_mode()
    def allocate(self, slots: int) -> None:
        """Slots 1 to `slots`. Slot 0 is for padding."""
        backend = self._backend
        backend.state = torch.zeros(1 + slots, backend.state_size, dtype=backend.dtype, device=backend.device)
        if backend.device.type == "cuda":
            torch.cuda.synchronize()
            with torch.cuda.stream(torch.cuda.Stream()):
                pool = torch.cuda.graph_pool_handle()
                self._second_half.capture(pool)
                self._first_half.capture(pool)

    def copy(self, sources_and_targets: list[tuple[int, int]]) -> None:
        if sources_and_targets:
            state = self._backend.state
            sources, targets = to_device(np.array(sources_and_targets), state.device).T
            state.index_copy_(0, targets, state.index_select(0, sources))

    def __call__(self, runs: list[Run]) -> list[Tensor]:
        """The wanted frames' samples, in order, for each pass. No two runs have the same slot."""
        if not runs:
            return []
        lengths = np.array([len(run.codes) for run in runs])
        firsts = np.array([(run.slot, run.position, run.start) for run in runs], np.int32)
        slots, positions, starts = firsts.repeat(lengths, 0).T
        positions = positions + np.arange(len(slots)) - (lengths.cumsum() - lengths).repeat(lengths)
        codes = np.concatenate([run.codes for run in runs], dtype=np.int32)
        parts = (slice(first, first + self._capacity) for first in range(0, len(codes), self._capacity))
        return [self._pass(codes[part], slots[part], positions[part], starts[part]) for part in parts]

    def _pass(self, codes: Array, slots: Array, positions: Array, starts: Array) -> Tensor:
        """Where frames skip the second half, its histories go stale. The context frames renew them."""
        audible = np.flatnonzero(positions >= starts - self._context).astype(np.int32)
        rows, audible_rows = self._first_half.padded(len(codes)), self._second_half.padded(len(audible))
        inputs = [
            (self._codes, codes),  # padding keeps the codes of an earlier pass, and likewise its rows
            (self._audible, audible),
            (self._table, _table(slots, positions, rows)),
            (self._audible_table, _table(slots[audible], positions[audible], audible_rows)),
        ]
        wanted = np.flatnonzero(positions[audible] >= starts[audible])
        *copies, chosen = to_device_together([*(array for _, array in inputs), wanted], self._backend.device)
        for (buffer, _), values in zip(inputs, copies, strict=True):
            buffer[: len(values)] = values
        self._first_half(rows)
        if len(audible):
            self._second_half(audible_rows)
        self.decoded += len(audible)
        return self._samples.index_select(0, chosen)

    def _run_first_half(self, rows: int) -> None:
        self._latents[:rows] = self._to_latents(self._codes[:rows], self._table[:rows])

    def _run_second_half(self, rows: int) -> None:
        latents = self._latents.index_select(0, self._audible[:rows])
        self._samples[:rows] = self._to_waveform(latents, self._audible_table[:rows])


def _table(slots: Array, positions: Array, rows: int) -> Array:
    table, count = np.tile(_PADDING, (rows, 1)), len(slots)
    edges = np.flatnonzero(np.diff(slots, prepend=0, append=0))  # where each run starts, and the last ends
    lengths, frames = np.diff(edges), np.arange(count)
    table[:count, SLOT], table[:count, POSITION] = slots, positions
    table[:count, BEFORE] = frames - edges[:-1].repeat(lengths)
    table[:count, AFTER] = edges[1:].repeat(lengths) - 1 - frames
    return table
