"""Windows of latents to samples."""

import dataclasses
import threading
from collections.abc import Iterator

import numpy as np
import torch
from torch.nn import functional

from tritone.core.tensors import Array
from tritone.families.xtts.checkpoint import Checkpoint
from tritone.families.xtts.frames import MARGIN, SAMPLES_PER_FRAME, TAPS, Window
from tritone.families.xtts.kernels.vocoder_cpu import in_rows
from tritone.families.xtts.kernels.vocoder_gpu import GAP, MAX_WINDOWS, PackedVocoder
from tritone.families.xtts.model.vocoder import Vocoder
from tritone.nn.transfers import Mark, to_device_together, to_host


class Renderer:
    def __init__(
        self,
        checkpoint: Checkpoint,
        device: torch.device,
        dtype: torch.dtype,
        capacity: int,
        express: bool = False,
    ) -> None:
        """One pass takes at most `capacity` frames, which bounds its memory and its time.

        On a GPU, the kernels of an `express` renderer overtake those that another has queued.
        """
        if capacity < 4 * MARGIN:
            raise ValueError(f"a vocoder pass must take at least {4 * MARGIN} frames")
        self._model = Vocoder.load(checkpoint.weights(Vocoder.PREFIX)).float()
        self._device, self._capacity = device, capacity
        self.speaker_width = self._model.cond_layer.in_channels
        self._packed, self._stream, self._starting = None, None, threading.Lock()
        if device.type == "cuda":
            self._packed = PackedVocoder(self._model, device, dtype, capacity)
            self._stream = torch.cuda.Stream(device, priority=-1 if express else 0)
            self._packed.capture(self._stream)
        else:
            self._model = in_rows(self._model)

    def pieces(self, window: Window) -> Iterator[Window]:
        """Cut a window into windows that each fit one pass."""
        longest = self._capacity - 2 * MARGIN - GAP
        for start in range(window.start, window.stop, longest):
            yield dataclasses.replace(window, start=start, stop=min(start + longest, window.stop))

    def batch_fraction(self, window: Window) -> float:
        """The fraction of one pass that a window fills."""
        return max((len(window.context()) + GAP) / self._capacity, 1 / MAX_WINDOWS)

    def __call__(self, windows: list[Window]) -> list[Array]:
        """Two threads can call this, so that the host prepares one pass while the GPU runs the other."""
        with self._starting, torch.cuda.stream(self._stream):
            samples, done = self._start(windows)
        done.wait()
        return samples

    @torch.inference_mode()
    def _start(self, windows: list[Window]) -> tuple[list[Array], Mark]:
        """Queue one pass, whose fractions add up to at most 1. The samples are there after the mark."""
        contexts = [window.context() for window in windows]
        offsets = np.cumsum([0] + [len(context) + GAP for context in contexts]).tolist()
        given = *self._lay_out(windows, contexts, offsets), np.stack([window.speaker for window in windows])
        latents, index, weight, owners, speakers = to_device_together(given, self._device)
        frames = functional.embedding_bag(index, latents.float(), mode="sum", per_sample_weights=weight)
        if self._packed:
            samples = to_host(self._packed(frames, owners, speakers))
        else:
            samples = torch.zeros(len(frames), SAMPLES_PER_FRAME)
            for speaker, context, offset in zip(speakers, contexts, offsets, strict=False):
                own = slice(offset, offset + len(context))
                samples[own] = self._model(frames[own].T[None], speaker[None]).view(-1, SAMPLES_PER_FRAME)
        rows = samples.view(-1, SAMPLES_PER_FRAME).numpy()
        return [
            rows[offset + window.start - context.start :][: window.frames].ravel()
            for window, context, offset in zip(windows, contexts, offsets, strict=False)
        ], Mark(self._device)

    def _lay_out(self, windows: list[Window], contexts: list[range], offsets: list[int]) -> tuple[Array, ...]:
        """The windows end to end: their latents, each frame's taps, and its window, or -1 in a gap."""
        index, weight = np.zeros((offsets[-1], TAPS), np.int32), np.zeros((offsets[-1], TAPS), np.float32)
        owners = np.full(offsets[-1], -1, np.int32)
        latents, rows = [], 0
        for number, (window, context) in enumerate(zip(windows, contexts, strict=True)):
            own = slice(offsets[number], offsets[number] + len(context))
            tokens, weight[own] = window.grid.taps(context.start, context.stop, window.tokens)
            low, high = tokens[0, 0], tokens[-1, -1] + 1
            index[own], owners[own] = tokens + (rows - low), number
            latents.append(window.latents[low - window.first_token : high - window.first_token])
            rows += high - low
        return np.concatenate(latents), index, weight, owners
