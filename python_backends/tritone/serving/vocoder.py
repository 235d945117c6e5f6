"""An entry model's client for a vocoder stage. It batches many requests' work into one call."""

import time
from abc import ABC, abstractmethod
from typing import Generic, TypeVar

import numpy as np

from tritone.core.tensors import Array, Tensors
from tritone.serving.batching import Batcher
from tritone.serving.stage import Call

Work = TypeVar("Work")

LANES = 2  # calls in flight: one is in transit while the other is on the GPU


class VocoderClient(ABC, Generic[Work]):
    """`render(work, deadline)` gives the samples. The stage takes `due`, in seconds, and gives `audio`."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self.render = Batcher(self._render_batch, self.share, LANES).submit

    @abstractmethod
    def share(self, work: Work) -> float:
        """The fraction of a batch that `work` fills."""

    @abstractmethod
    def samples(self, work: Work) -> int: ...

    @abstractmethod
    def pack(self, batch: list[Work]) -> Tensors: ...

    async def _render_batch(self, batch: list[Work], deadline: float) -> list[Array]:
        due = np.array([deadline - time.monotonic()], np.float32).clip(-1e6, 1e6)
        audio = (await self._call(self.pack(batch) | {"due": due}, ["audio"]))["audio"]
        return np.split(audio, np.cumsum([self.samples(work) for work in batch[:-1]], dtype=int))
