"""An entry model's client for a vocoder stage. It batches many requests' work into one call."""

import math
import time
from abc import ABC, abstractmethod
from typing import Generic, TypeVar

import numpy as np

from tritone.core.errors import TritoneError
from tritone.core.tensors import Array, Tensors
from tritone.serving import tracing
from tritone.serving.batching import Batcher
from tritone.serving.pace import RecentPeak
from tritone.serving.stage import Call

Work = TypeVar("Work")

# Calls in flight. Half are for urgent work. Of each two, one is in transit while the other is on the GPU.
LANES = 4
URGENT_SECONDS = 1.0


def check_finite(samples: Array) -> None:
    """As 16-bit samples, NaN would pass for silence."""
    if not math.isfinite(samples.max(initial=0)):
        raise TritoneError(
            "the vocoder gave NaN: the voice or the weights do not suit this precision; "
            "set its dtype (TRITONE_DTYPE) to a wider one, such as float32"
        )


class VocoderClient(ABC, Generic[Work]):
    """The stage takes `due`, in seconds, and gives `audio`."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._urgent, self._other = (Batcher(self._render_batch, self.share, LANES // 2) for _ in range(2))
        self.latency = RecentPeak()  # of urgent work

    async def render(self, work: Work, deadline: float) -> Array:
        with tracing.span("vocoding"):
            if deadline > (began := time.monotonic()) + URGENT_SECONDS:
                samples = await self._other.submit(work, deadline)
            else:
                samples = await self._urgent.submit(work, deadline)
                self.latency.observe(time.monotonic() - began)
        check_finite(samples)
        return samples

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
