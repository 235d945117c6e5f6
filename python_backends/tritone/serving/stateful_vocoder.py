"""An entry model's client for a vocoder stage that caches each stream's state, and takes `release`."""

import contextlib
import secrets
from collections.abc import Iterator
from typing import Protocol, TypeVar

import numpy as np

from tritone.core.errors import TritoneError
from tritone.core.tensors import Array
from tritone.serving.batching import Batcher
from tritone.serving.stage import Call
from tritone.serving.vocoder import VocoderClient


class StreamWork(Protocol):
    @property
    def stream(self) -> int | None: ...

    @property
    def continues(self) -> bool:
        """Whether the stage keeps the stream's state after this."""


Work = TypeVar("Work", bound=StreamWork)


class StatefulVocoderClient(VocoderClient[Work]):
    def __init__(self, call: Call) -> None:
        super().__init__(call)
        self._releases = Batcher[int, None](self._release, lambda _: 0, max_in_flight=1)
        self._cached: dict[int | None, bool] = {}  # for each open stream, whether the stage may hold state

    @contextlib.contextmanager
    def opened(self) -> Iterator[int]:
        """A new stream's id. Leaving releases its state."""
        self._cached[name := secrets.randbits(63)] = False
        try:
            yield name
        finally:
            if self._cached.pop(name):
                self._releases.submit(name, 0)

    async def render(self, work: Work, deadline: float) -> Array:
        if work.stream is None:
            return await super().render(work, deadline)
        self._cached[work.stream] = True
        samples = await super().render(work, deadline)
        self._cached[work.stream] = work.continues
        return samples

    async def _render_batch(self, batch: list[Work], deadline: float) -> list[Array]:
        try:
            return await super()._render_batch(batch, deadline)
        finally:
            for work in batch:  # a stream that closed meanwhile may have had its release overtake the batch
                if work.stream is not None and work.stream not in self._cached:
                    self._releases.submit(work.stream, 0)

    async def _release(self, streams: list[int], deadline: float) -> list[None]:
        with contextlib.suppress(TritoneError):  # their state expires in any case
            await self._call({"release": np.array(streams, np.int64)}, ["sample_rate"])
        return [None] * len(streams)
