"""Mel rows to samples, for many spans at once. The vocoder is small, so it reruns each one's context."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tritone.core.tensors import Array
from tritone.families.mimo.checkpoint.codec_config import Config
from tritone.families.mimo.codec.spans import MELS_PER_FRAME, Span, context, sounding, trimmed
from tritone.families.mimo.kernels.stack_packed import PackedStack
from tritone.families.mimo.kernels.tiles import Runs, Window, on
from tritone.families.mimo.model.decoder import Vocoder


class Waveforms:
    def __init__(self, model: Vocoder, config: Config, capacity: int) -> None:
        """One pass takes at most `capacity` mel rows."""
        self._model, self._config = model, config
        self._stack = PackedStack(model, Window(*config.vocoder_attn_window_size), capacity)
        self._basis, self._weights = model.head.basis(), model.head.istft["window"].square()
        self._context, self._sounding = context(config), sounding(config)

    def needs(self, span: Span) -> tuple[int, int]:
        """Where the mel rows that can change a span's samples start and stop."""
        start, stop = _widened(span, self._context)
        return max(start, 0), min(stop, len(span.codes) * MELS_PER_FRAME)

    def __call__(self, spans: list[Span], mel: Tensor, runs: Runs) -> list[Array]:
        """`mel` has the rows of `runs`, which are those that the spans need."""
        hidden = self._stack(self._model.embeddings(mel), runs)
        # Rows beyond a piece's ends stay in as silent ones of no weight, which keeps its neighbours away.
        heard = Runs(*np.array([_widened(span, self._sounding) for span in spans]).T)
        nearest = heard.positions.clip(runs.starts[heard.owners], runs.stops[heard.owners] - 1)
        real = on(mel.device, nearest == heard.positions)[:, None]
        rows = hidden[on(mel.device, runs.origins[heard.owners] + nearest)].float()
        stretches = torch.stack([self._model.head(rows, self._basis) * real, self._weights * real])
        sums, weights = self._overlap_add(stretches)
        audio = (sums / weights).to("cpu", non_blocking=True)  # to pinned memory, which is faster
        if mel.is_cuda:
            torch.cuda.current_stream().synchronize()

        first_rows = heard.origins + heard.starts + self._sounding[0]
        starts, samples = first_rows * self._config.hop_length + trimmed(self._config), audio.numpy()
        return [samples[at:][: span.samples(self._config)] for span, at in zip(spans, starts, strict=True)]

    def _overlap_add(self, stretches: Tensor) -> Tensor:
        """[signals, rows, nfft] to [signals, samples]."""
        (signals, rows, size), hop = stretches.shape, self._config.hop_length
        parts = functional.pad(stretches, (0, -size % hop)).split(hop, 2)
        total = stretches.new_zeros(signals, rows + len(parts) - 1, hop)
        for shift, part in enumerate(parts):
            total[:, shift : shift + rows] += part
        return total.flatten(1)


def _widened(span: Span, by: tuple[int, int]) -> tuple[int, int]:
    return span.start * MELS_PER_FRAME - by[0], span.stop * MELS_PER_FRAME + by[1]
