"""mimo_vocoder as an orchestrator sees it. Many requests' chunks travel in one hop."""

import asyncio
import contextlib
import secrets
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator

import numpy as np

from tritone import tensors
from tritone.batching import Batcher
from tritone.errors import TritoneError
from tritone.mimo.codec import spans
from tritone.mimo.codec.config import Config
from tritone.mimo.codec.spans import Chunker, Span, full_lookahead
from tritone.relay.session import Call
from tritone.tensors import Array

__all__ = ["LANES", "Stream", "Voicing", "full_lookahead"]

_HOPS = 2  # one travels while the other is on the GPU
LANES = 2 * _HOPS + 1  # chunks never wait in one hop for whole pieces; the odd one is for releases
_HOP_SPANS = 64


class Stream:
    def __init__(self, chunker: Chunker, render: Callable[[Span, float], Awaitable[Array]]) -> None:
        self._chunker, self._render = chunker, render
        self.cached = False  # whether the vocoder may hold state for it

    async def feed(self, codes: Array, last: bool, due: float) -> Array:
        """The samples that new frames make ready, which may be none. One call at a time."""
        chunks = [np.zeros(0, np.float32)]
        for span in self._chunker.spans(codes, last):
            self.cached = True
            chunks.append(self._chunker.join(span, await self._render(span, due)))
            self.cached = span.goes_on
        return np.concatenate(chunks)


class Voicing:
    """`due` is a time on `time.monotonic`'s clock. What is due first is rendered first."""

    def __init__(self, call: Call, config: Config) -> None:
        self._call, self._config = call, config
        self._hops = defaultdict[tuple[bool, int], Batcher[Span, Array]](
            lambda: Batcher(self._hop, _share, _HOPS)
        )
        self._releases = Batcher[int, None](self._release, lambda _: 0, lanes=1)
        self._open: set[int] = set()

    async def whole(self, codes: Array, due: float) -> Array:
        if not len(codes):
            return np.zeros(0, np.float32)
        spans.check(codes, self._config)  # here, since the vocoder would refuse the whole hop
        tensors.check_audio_length(len(codes) * self._config.samples_per_frame)
        return np.concatenate(await asyncio.gather(*(self._render(span, due) for span in spans.whole(codes))))

    @contextlib.contextmanager
    def stream(self, lookahead: int) -> Iterator[Stream]:
        """It holds back the newest `lookahead` frames until more follow, or the last."""
        name = secrets.randbits(63)
        stream = Stream(Chunker(self._config, name, lookahead), self._render)
        self._open.add(name)
        try:
            yield stream
        finally:
            self._open.remove(name)
            if stream.cached:
                self._releases.submit(name, 0)

    def _render(self, span: Span, due: float) -> Awaitable[Array]:
        return self._hops[span.stream is None, span.codes.shape[1]].submit(span, due)

    async def _hop(self, batch: list[Span], due: float) -> list[Array]:
        inputs = spans.pack(batch) | {"due": np.array([due - time.monotonic()], np.float32).clip(-1e6, 1e6)}
        try:
            audio = (await self._call(inputs, ["audio"]))["audio"]
        finally:
            for span in batch:  # a stream that closed meanwhile may have had its release overtake the hop
                if span.stream is not None and span.stream not in self._open:
                    self._releases.submit(span.stream, 0)
        return np.split(audio, np.cumsum([span.samples(self._config) for span in batch[:-1]], dtype=int))

    async def _release(self, streams: list[int], due: float) -> list[None]:
        with contextlib.suppress(TritoneError):  # their state expires in any case
            await self._call({"release": np.array(streams, np.int64)}, ["sample_rate"])
        return [None] * len(streams)


def _share(span: Span) -> float:
    return max((span.stop - span.start) / spans.PIECE, 1 / _HOP_SPANS)
