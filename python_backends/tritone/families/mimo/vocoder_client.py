"""An entry model's clients for mimo_vocoder."""

import asyncio
import contextlib
import secrets
from collections.abc import Iterator

import numpy as np

from tritone.core import tensors
from tritone.core.errors import TritoneError
from tritone.core.tensors import Array, Tensors
from tritone.families.mimo.checkpoint.codec_config import Config
from tritone.families.mimo.codec import spans
from tritone.families.mimo.codec.spans import Chunker, Span
from tritone.serving.batching import Batcher
from tritone.serving.stage import Call
from tritone.serving.vocoder import LANES, VocoderClient

CALLS = 2 * LANES + 1  # in flight: for whole pieces, for streams' chunks, and one for releases
_SPANS_PER_CALL = 64


class _SpanClient(VocoderClient[Span]):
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
        self.cached = False  # whether the vocoder may hold state for it

    async def feed(self, codes: Array, last: bool, deadline: float) -> Array:
        """The samples that new frames make ready, which may be none. One call at a time."""
        chunks = [np.zeros(0, np.float32)]
        for span in self._chunker.spans(codes, last):
            self.cached = True
            chunks.append(self._chunker.join(span, await self._client.render(span, deadline)))
            self.cached = span.continues
        return np.concatenate(chunks)


class StreamClient(_SpanClient):
    """Separate from `WholeClient`, so that a chunk never waits in one batch with a whole piece."""

    def __init__(self, call: Call, config: Config) -> None:
        super().__init__(call, config)
        self._releases = Batcher[int, None](self._release, lambda _: 0, max_in_flight=1)
        self._open: set[int] = set()

    @contextlib.contextmanager
    def stream(self, lookahead: int) -> Iterator[Stream]:
        """A stream holds back the newest `lookahead` frames until more follow, or the last."""
        name = secrets.randbits(63)
        stream = Stream(Chunker(self.config, name, lookahead), self)
        self._open.add(name)
        try:
            yield stream
        finally:
            self._open.remove(name)
            if stream.cached:
                self._releases.submit(name, 0)

    async def _render_batch(self, batch: list[Span], deadline: float) -> list[Array]:
        try:
            return await super()._render_batch(batch, deadline)
        finally:
            for span in batch:  # a stream that closed meanwhile may have had its release overtake the batch
                if span.stream is not None and span.stream not in self._open:
                    self._releases.submit(span.stream, 0)

    async def _release(self, streams: list[int], deadline: float) -> list[None]:
        with contextlib.suppress(TritoneError):  # their state expires in any case
            await self._call({"release": np.array(streams, np.int64)}, ["sample_rate"])
        return [None] * len(streams)
