"""Spans of codes to samples."""

import contextlib
from collections.abc import Iterator

import numpy as np
import torch

from tritone.core.tensors import Array
from tritone.families.mimo.checkpoint.codec import Checkpoint
from tritone.families.mimo.checkpoint.codec_config import Config
from tritone.families.mimo.codec.spans import PIECE, ROWS_PER_FRAME, Span, whole
from tritone.families.mimo.codec.spectrograms import Pieces, Spectrograms
from tritone.families.mimo.codec.streams import StreamCache, pages_for
from tritone.families.mimo.codec.waveforms import Waveforms
from tritone.families.mimo.kernels.stack_packed import MAX_SEQUENCES
from tritone.families.mimo.kernels.tiles import Ranges
from tritone.families.mimo.model.codec_layers import Codebooks
from tritone.families.mimo.model.decoder import Decoder

# The most in one pass, which bounds its memory and its time. Both hold a whole piece.
_PASS_FRAMES = 2048
_PASS_MELS = 32768


def default_cache_frames(config: Config, device: torch.device, dtype: torch.dtype) -> int:
    if device.type != "cuda":
        return 4 * PIECE
    frame = ROWS_PER_FRAME * config.decoder_layers * 2 * config.d_model * dtype.itemsize
    return max(PIECE, min(40 * PIECE, torch.cuda.get_device_properties(device).total_memory // 8 // frame))


class Renderer:
    """Not thread-safe, except for `batch_fraction`."""

    def __init__(
        self, checkpoint: Checkpoint, device: torch.device, dtype: torch.dtype, cache_frames: int = PIECE
    ) -> None:
        if cache_frames < PIECE:
            raise ValueError(f"the vocoder's cache must hold at least {PIECE} frames, not {cache_frames}")
        self.config, self._device = checkpoint.config, device
        self.streams = StreamCache(pages_for(cache_frames))
        self.decoded = 0  # frames, counting again those that were rebuilt
        model, codebooks = Decoder.load(checkpoint, device, dtype), Codebooks(checkpoint, device)
        self._spectrograms = Spectrograms(model, codebooks, _PASS_FRAMES, self.streams.pages + 1)
        self._waveforms = Waveforms(model.vocoder, self.config, _PASS_MELS)

    def warm_up(self) -> None:
        """A GPU loads each kernel on first use, and picks kernels by size."""
        for frames in (1, 4, 8, 20, 50, 150, 500, PIECE) if self._device.type == "cuda" else (1,):
            for count in (1, 3):
                self(whole(np.zeros((frames, min(8, self.config.num_quantizers)), np.int32)) * count)
        self.decoded = 0

    def batch_fraction(self, span: Span) -> float:
        """The fraction of one pass that a span fills, given what is cached now."""
        frames, (start, stop) = len(span.codes), self._waveforms.mel_range(span)
        return max(
            (frames - self.streams.cached_frames(span)) / _PASS_FRAMES,
            (stop - start) / _PASS_MELS,
            pages_for(frames) / self.streams.pages,
            1 / MAX_SEQUENCES,
        )

    @torch.inference_mode()
    def __call__(self, spans: list[Span]) -> list[Array]:
        """Each span's samples, in as few passes as possible."""
        samples: list[Array] = []
        while waiting := spans[len(samples) :]:
            with self._decoded(waiting) as pieces:
                ranges = Ranges(*np.array([self._waveforms.mel_range(span) for span in pieces.spans]).T)
                samples += self._waveforms(pieces.spans, self._spectrograms.read(pieces, ranges), ranges)
        return samples

    @torch.inference_mode()
    def statistics(self, piece: Array) -> Array:
        """The GroupNorm statistics of a whole piece, in the form of `Span.statistics`."""
        with self._decoded([Span(piece, 0, len(piece))]) as pieces:
            return self._spectrograms.statistics(pieces)[0].cpu().numpy()

    @contextlib.contextmanager
    def _decoded(self, waiting: list[Span]) -> Iterator[Pieces]:
        """Decode as many of the first spans as fit one pass. If that fails, their states are dropped."""
        spans, states, filled = [], [], 0.0
        for span in waiting:
            filled += self.batch_fraction(span)
            if filled > 1 or span.codes.shape[1] != waiting[0].codes.shape[1]:
                break
            spans.append(span)
            states.append(self.streams.take(span))
        finished = False
        try:
            for span, state in zip(spans, states, strict=True):
                self.streams.grow(state, len(span.codes))
            pieces = Pieces(spans, states, self._device)
            self._spectrograms.extend(pieces)
            self.decoded += int((pieces.frames - pieces.cached_frames).sum())
            yield pieces
            finished = True
        finally:
            for span, state in zip(spans, states, strict=True):
                if finished and span.continues:
                    self.streams.keep(span, state)
                else:
                    self.streams.drop(state)
