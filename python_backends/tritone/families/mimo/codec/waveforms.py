"""Mel rows to samples, for many spans at once. The vocoder is small, so it reruns each one's context."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tritone.core.tensors import Array
from tritone.families.mimo.checkpoint.codec_config import Config
from tritone.families.mimo.codec.spans import MELS_PER_FRAME, Span, context, istft_context, trimmed
from tritone.families.mimo.kernels.stack_packed import PackedStack
from tritone.families.mimo.kernels.tiles import Ranges, Window, to_device
from tritone.families.mimo.model.decoder import Vocoder


class Waveforms:
    def __init__(self, model: Vocoder, config: Config, capacity: int) -> None:
        """One pass takes at most `capacity` mel rows."""
        self._model, self._config = model, config
        self._stack = PackedStack(model, Window(*config.vocoder_attn_window_size), capacity)
        self._basis, self._weights = model.head.basis(), model.head.istft["window"].square()
        self._context, self._istft_context = context(config), istft_context(config)

    def mel_range(self, span: Span) -> tuple[int, int]:
        """Where the mel rows that can change a span's samples start and stop."""
        start, stop = _widened(span, self._context)
        return max(start, 0), min(stop, len(span.codes) * MELS_PER_FRAME)

    def __call__(self, spans: list[Span], mel: Tensor, ranges: Ranges) -> list[Array]:
        """`mel` has the rows of `ranges`, which are those that the spans need."""
        hidden = self._stack(self._model.embeddings(mel), ranges)
        # Rows beyond a piece's ends are kept with zero weight, so that neighbouring spans do not overlap.
        istft = Ranges(*np.array([_widened(span, self._istft_context) for span in spans]).T)
        nearest = istft.positions.clip(ranges.starts[istft.owners], ranges.stops[istft.owners] - 1)
        real = to_device(mel.device, nearest == istft.positions)[:, None]
        rows = hidden[to_device(mel.device, ranges.origins[istft.owners] + nearest)].float()
        windows = torch.stack([self._model.head(rows, self._basis) * real, self._weights * real])
        sums, weights = self._overlap_add(windows)
        audio = (sums / weights).to("cpu", non_blocking=True)  # to pinned memory, which is faster
        if mel.is_cuda:
            torch.cuda.current_stream().synchronize()

        first_rows = istft.origins + istft.starts + self._istft_context[0]
        starts, samples = first_rows * self._config.hop_length + trimmed(self._config), audio.numpy()
        return [samples[at:][: span.samples(self._config)] for span, at in zip(spans, starts, strict=True)]

    def _overlap_add(self, windows: Tensor) -> Tensor:
        """[signals, rows, nfft] to [signals, samples]."""
        (signals, rows, size), hop = windows.shape, self._config.hop_length
        parts = functional.pad(windows, (0, -size % hop)).split(hop, 2)
        total = windows.new_zeros(signals, rows + len(parts) - 1, hop)
        for shift, part in enumerate(parts):
            total[:, shift : shift + rows] += part
        return total.flatten(1)


def _widened(span: Span, by: tuple[int, int]) -> tuple[int, int]:
    return span.start * MELS_PER_FRAME - by[0], span.stop * MELS_PER_FRAME + by[1]
