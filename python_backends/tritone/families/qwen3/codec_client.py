"""An entry model's client for qwen3_codec."""

import contextlib
from collections.abc import Iterator

import numpy as np

from tritone.core.tensors import Array, Tensors
from tritone.families.qwen3.checkpoint.codec_config import CodecConfig
from tritone.families.qwen3.codec import spans
from tritone.families.qwen3.codec.spans import Span
from tritone.serving.stage import Call
from tritone.serving.stateful_vocoder import StatefulVocoderClient
from tritone.serving.vocoder import LANES

CALLS = LANES + 1  # in flight: the one is for releases
_FRAMES_PER_CALL, _SPANS_PER_CALL = 512, 128


class Stream:
    def __init__(self, client: "CodecClient", name: int, reference: Array) -> None:
        self._client, self._name, self._reference = client, name, len(reference)
        self._codes = reference

    async def feed(self, codes: Array, last: bool, deadline: float) -> Array:
        """The samples of these frames, which are the same however a stream is cut. One call at a time."""
        if not len(codes):
            return np.zeros(0, np.float32)
        start, self._codes = len(self._codes), np.concatenate([self._codes, codes])
        span = Span(self._codes, start, self._reference, self._name, continues=not last)
        return await self._client.render(span, deadline)


class CodecClient(StatefulVocoderClient[Span]):
    def __init__(self, call: Call, config: CodecConfig) -> None:
        super().__init__(call)
        self.config = config

    @contextlib.contextmanager
    def stream(self, reference_codes: Array | None = None) -> Iterator[Stream]:
        """One sequence, which follows a voice's frames if they are given. Leaving frees its state."""
        if reference_codes is None:
            reference_codes = np.zeros((0, self.config.codebooks), np.int32)
        with self.opened() as name:
            yield Stream(self, name, reference_codes)

    def share(self, work: Span) -> float:
        return max(work.frames / _FRAMES_PER_CALL, 1 / _SPANS_PER_CALL)

    def samples(self, work: Span) -> int:
        return work.frames * self.config.samples_per_frame

    def pack(self, batch: list[Span]) -> Tensors:
        return spans.pack(batch)
