"""An entry model's clients for mimo_vocoder."""

import asyncio
import contextlib
from collections.abc import Iterator

import numpy as np

from tritone.core import tensors
from tritone.core.tensors import Array, Tensors
from tritone.families.mimo.checkpoint.codec_config import Config
from tritone.families.mimo.codec import spans
from tritone.families.mimo.codec.spans import Chunker, Span
from tritone.serving.stage import Call
from tritone.serving.stateful_vocoder import StatefulVocoderClient
from tritone.serving.vocoder import LANES

CALLS = 2 * LANES + 1  # in flight: for whole pieces, for streams' chunks, and one for releases
_SPANS_PER_CALL = 64


class _SpanClient(StatefulVocoderClient[Span]):
    def __init__(self, call: Call, config: Config) -> None:
        super().__init__(call)
        self.config = config

    def share(self, work: Span) -> float:
        return max((work.stop - work.start) / spans.PIECE, 1 / _SPANS_PER_CALL)

    def samples(self, work: Span) -> int:
        return work.samples(self.config)

    def pack(self, batch: list[Span]) -> Tensors:
        return spans.pack(batch)


class WholeClient(_SpanClient):
    async def audio(self, codes: Array, deadline: float) -> Array:
        if not len(codes):
            return np.zeros(0, np.float32)
        spans.check(codes, self.config)  # here, since the vocoder would refuse the whole batch
        tensors.check_audio_length(len(codes) * self.config.samples_per_frame)
        return np.concatenate(
            await asyncio.gather(*(self.render(span, deadline) for span in spans.whole(codes)))
        )


class Stream:
    def __init__(self, chunker: Chunker, client: _SpanClient) -> None:
        self._chunker, self._client = chunker, client

    async def feed(self, codes: Array, last: bool, deadline: float) -> Array:
        """The samples that new frames make ready, which may be none. One call at a time."""
        chunks = [np.zeros(0, np.float32)]
        for span in self._chunker.spans(codes, last):
            chunks.append(self._chunker.join(span, await self._client.render(span, deadline)))
        return np.concatenate(chunks)


class StreamClient(_SpanClient):
    """Separate from `WholeClient`, so that a chunk never waits in one batch with a whole piece."""

    @contextlib.contextmanager
    def stream(self, lookahead: int) -> Iterator[Stream]:
        """A stream holds back the newest `lookahead` frames until more follow, or the last."""
        with self.opened() as name:
            yield Stream(Chunker(self.config, name, lookahead), self)
