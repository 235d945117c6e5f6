"""Spans of codes to samples. Each continues from its stream's state, or else from its voice's."""

import threading
from collections.abc import Iterable
from types import ModuleType

import numpy as np
import torch
from torch import Tensor

from tritone.core.tensors import Array
from tritone.families.qwen3.codec import history
from tritone.families.qwen3.codec.decoder import Decoder
from tritone.families.qwen3.codec.passes import Passes, Run
from tritone.families.qwen3.codec.spans import Span, new_stream
from tritone.families.qwen3.codec.streams import State, StateCache
from tritone.nn.transfers import Mark, to_host

_MAX_SPANS = 256  # in a batch
_MOST_VALUES = 2**31 - 1  # in one layer's output: the kernels' offsets have 32 bits


class Renderer:
    def __init__(
        self,
        decoder: Decoder,
        device: torch.device,
        dtype: torch.dtype,
        capacity: int,
        slots: int,
        operations: ModuleType | None = None,
    ) -> None:
        """A pass has up to `capacity` frames. The states of `slots` streams and voices are kept."""
        config, sizes = decoder.config, decoder.config.decoder
        most = _MOST_VALUES // (config.samples_per_frame * (sizes.channels >> len(sizes.rates)))
        if capacity > most or slots < 2:
            raise ValueError(f"the codec needs at least 2 slots, and passes of at most {most} frames")
        self.passes = Passes(decoder, operations or _operations(device), device, dtype, capacity)
        self.passes.allocate(slots)
        self.cache, self.capacity = StateCache(slots), capacity
        self._device, self._lock = device, threading.Lock()
        self._most_spans = min(_MAX_SPANS, slots // 2)  # each may need a slot for its voice too

    def batch_fraction(self, span: Span) -> float:
        return max(span.frames / self.capacity, 1 / self._most_spans)

    def __call__(self, spans: list[Span]) -> list[Array]:
        """Two threads can call this, so that the host prepares one batch while the GPU runs the other."""
        with self._lock, torch.inference_mode():
            samples, done = to_host(self._start(spans)), Mark(self._device)
        done.wait()
        ends = np.cumsum([span.frames for span in spans[:-1]], dtype=int)
        return [part.ravel() for part in np.split(samples.numpy(), ends)]

    def release(self, streams: Iterable[int]) -> None:
        with self._lock:
            self.cache.release(streams)

    def expire(self, seconds: float) -> None:
        with self._lock:
            self.cache.expire(seconds)

    def _start(self, spans: list[Span]) -> Tensor:
        keys = [new_stream() if span.stream is None else span.stream for span in spans]
        states, voices = [self.cache.take(key) for key in keys], dict[bytes, State]()
        try:
            samples = self._decode(spans, states, voices)
        except BaseException:  # the slots may be half written
            for state in (*states, *voices.values()):
                self.cache.drop(state)
            raise
        for reference, state in voices.items():
            self.cache.keep(reference, state)
        for span, key, state in zip(spans, keys, states, strict=True):
            if span.continues:
                state.codes = span.codes.tobytes()
                self.cache.keep(key, state)
            else:
                self.cache.drop(state)
        return samples

    def _decode(self, spans: list[Span], states: list[State], voices: dict[bytes, State]) -> Tensor:
        """`voices` gets the states that it takes from the cache."""
        new_voices, copies, runs = [], [], []
        for span, state in zip(spans, states, strict=True):
            position = _frames_seen(state, span)
            if position < span.reference:
                position, codes = span.reference, span.codes[: span.reference]
                if (key := codes.tobytes()) not in voices:
                    voices[key] = self.cache.take(key)
                if not (voice := voices[key]).codes:
                    voice.codes = key
                    new_voices.append(Run(voice.slot, 0, codes, start=position))
                copies.append((voice.slot, state.slot))
            runs.append(Run(state.slot, position, span.codes[position:], span.start))
        self.passes(new_voices)
        self.passes.copy(copies)
        return torch.cat(self.passes(runs))


def _frames_seen(state: State, span: Span) -> int:
    """It is 0 unless the state comes from frames of this span that lie before its start."""
    if not span.codes[: span.start].tobytes().startswith(state.codes):
        return 0
    return len(state.codes) // span.codes[0].nbytes


def _operations(device: torch.device) -> ModuleType:
    if device.type != "cuda":
        return history
    from tritone.families.qwen3.kernels import codec  # a CPU needs no compiler

    return codec
