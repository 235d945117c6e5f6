"""Codes to mel rows, for many pieces at once. Each frame is decoded once, and cached in pages.

The reference's two GroupNorms take one mean and variance over a whole piece. In a stream, the first
normalises each frame over the frames up to it, so the pages never depend on how the stream was cut. The
second is applied when mel rows are read, over all that have been decoded.
"""

import numpy as np
import torch
from torch import Tensor

from tritone.core.tensors import Array
from tritone.families.mimo.codec.spans import MELS_PER_ROW, PIECE, ROWS_PER_FRAME, Span
from tritone.families.mimo.codec.streams import State
from tritone.families.mimo.kernels.stack_packed import PackedStack
from tritone.families.mimo.kernels.tiles import PAGE, Ranges, Window, to_device
from tritone.families.mimo.model.codec_layers import Codebooks
from tritone.families.mimo.model.decoder import Decoder


class Pieces:
    """The pieces in one pass, and their page tables."""

    def __init__(self, spans: list[Span], states: list[State], device: torch.device) -> None:
        self.spans, self._device = spans, device
        self.frames = np.array([len(span.codes) for span in spans])
        self.cached_frames = np.array([len(state.codes) for state in states])
        self._tables = np.zeros((len(states), max(len(state.pages) for state in states)), np.int64)
        for table, state in zip(self._tables, states, strict=True):
            table[: len(state.pages)] = state.pages
        self.tables = to_device(device, self._tables)
        self._grid = (self.tables[..., None] * PAGE + torch.arange(PAGE, device=device)).flatten(1)

    def entries(self, owners: Array, rows: Array) -> Tensor:
        return to_device(self._device, self._tables[owners, rows // PAGE] * PAGE + rows % PAGE)

    def sums(self, moments: Tensor, owners: Array, counts: Array) -> Tensor:
        """Sums of `moments` [2, entries], over the first `counts` rows of each piece in `owners`."""
        ends = to_device(self._device, owners * self._grid.shape[1] + counts - 1)
        return moments[:, self._grid].cumsum(2).flatten(1)[:, ends]

    def or_given(self, measured: Tensor, norm: int, owners: Array) -> Tensor:
        for number, span in enumerate(self.spans):
            if span.statistics is not None:
                given = to_device(self._device, span.statistics[norm]).to(measured)
                measured = torch.where(to_device(self._device, owners == number)[:, None], given, measured)
        return measured


class Spectrograms:
    def __init__(self, model: Decoder, codebooks: Codebooks, capacity: int, pages: int) -> None:
        """One pass decodes at most `capacity` frames."""
        self._model, self._codebooks = model, codebooks
        self._stack = PackedStack(model, Window(PIECE * ROWS_PER_FRAME, 0), capacity * ROWS_PER_FRAME, pages)
        like = model.dconv2.norm.weight
        self._device = like.device
        self._mel = like.new_empty(pages * PAGE, MELS_PER_ROW, len(like))  # before the GroupNorm
        self._spill = like.new_empty(pages * PAGE, len(like))  # what a row adds to the next one's first
        self._moments = like.new_zeros(2, 2, pages * PAGE, dtype=torch.float64)  # for each GroupNorm

    def extend(self, pieces: Pieces) -> None:
        """Decode the frames that are new."""
        ranges = Ranges(pieces.cached_frames * ROWS_PER_FRAME, pieces.frames * ROWS_PER_FRAME)
        owners, positions = ranges.owners, ranges.positions
        if not len(owners):
            return
        first, second, entries = self._model.dconv1, self._model.dconv2, pieces.entries(owners, positions)
        new = [
            span.codes[cached_frames:]
            for span, cached_frames in zip(pieces.spans, pieces.cached_frames, strict=True)
        ]
        frames = self._codebooks.decode(to_device(self._device, np.concatenate(new, dtype=np.int64)))
        rows = first.taps(frames).flatten(0, 1) + first.bias
        self._moments[0][:, entries] = _moments(rows)

        whole = np.array([span.stream is None for span in pieces.spans])[owners]
        counts = np.where(whole, ranges.stops[owners], (positions // ROWS_PER_FRAME + 1) * ROWS_PER_FRAME)
        rows = first.normalize(rows, self._first_statistics(pieces, owners, counts))
        taps = second.taps(self._stack(rows, ranges, (pieces.tables, entries)).float())

        self._spill[entries] = taps[:, MELS_PER_ROW]
        mel = taps[:, :MELS_PER_ROW] + second.bias
        spilled = self._spill[pieces.entries(owners, np.maximum(positions - 1, 0))]
        mel[:, 0] += spilled * to_device(self._device, positions > 0)[:, None]
        self._mel[entries], self._moments[1][:, entries] = mel, _moments(mel.flatten(1))

    def read(self, pieces: Pieces, ranges: Ranges) -> Tensor:
        """Normalised mel rows."""
        entries = pieces.entries(ranges.owners, ranges.positions // MELS_PER_ROW)
        mel = self._mel[entries, to_device(self._device, ranges.positions % MELS_PER_ROW)]
        return self._model.dconv2.normalize(
            mel, self._second_statistics(pieces)[to_device(self._device, ranges.owners)]
        )

    def statistics(self, pieces: Pieces) -> Tensor:
        """For each piece, both GroupNorms' mean and variance over all of it."""
        first = self._first_statistics(pieces, np.arange(len(pieces.spans)), pieces.frames * ROWS_PER_FRAME)
        return torch.stack([first, self._second_statistics(pieces)], 1)

    def _first_statistics(self, pieces: Pieces, owners: Array, counts: Array) -> Tensor:
        means = pieces.sums(self._moments[0], owners, counts) / to_device(self._device, counts)
        return pieces.or_given(_mean_and_variance(means), 0, owners)

    def _second_statistics(self, pieces: Pieces) -> Tensor:
        """The convolution makes one row too many, which the reference counts before it drops it."""
        owners, counts = np.arange(len(pieces.spans)), pieces.frames * ROWS_PER_FRAME
        surplus = self._spill[pieces.entries(owners, counts - 1)] + self._model.dconv2.bias
        sums = MELS_PER_ROW * pieces.sums(self._moments[1], owners, counts) + _moments(surplus)
        means = sums / to_device(self._device, MELS_PER_ROW * counts + 1)
        return pieces.or_given(_mean_and_variance(means), 1, owners)


def _moments(rows: Tensor) -> Tensor:
    """Each row's mean and mean square. They are float64, since the variance is a difference of them."""
    rows = rows.double()
    return torch.stack([rows.mean(1), rows.square().mean(1)])


def _mean_and_variance(moments: Tensor) -> Tensor:
    mean, square = moments
    return torch.stack([mean, (square - mean.square()).clamp(min=0)], 1)
