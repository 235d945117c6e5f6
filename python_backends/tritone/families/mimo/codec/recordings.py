"""Batches many requests' recordings for one encoder, a piece at a time."""

import asyncio
import collections
import contextlib
import math
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Executor

import numpy as np
from torch import Tensor

from tritone.audio.budget import Budget, Heavy
from tritone.core.errors import TooLargeError
from tritone.core.tensors import Array
from tritone.families.mimo.codec.encoder import Piece
from tritone.families.mimo.codec.mel import Mel
from tritone.serving.batching import Batcher

_SLACK_PER_SECOND = 0.1  # a piece's deadline grows with its length, so that short ones go first
_LIGHT_SAMPLES = 16_000_000  # decoded for one piece: enough for stereo at 96 kHz


class RecordingBatcher:
    def __init__(
        self,
        mel: Mel,
        encode: Callable[[list[Piece], float], Awaitable[list[Array]]],
        readers: Executor,
        batch_seconds: int,
        most_seconds: int,
        slow_reader: Executor | None = None,
    ) -> None:
        """`encode` gets up to `batch_seconds` of audio, or a single piece.

        `readers` decode the files, but leave those with a very high rate or many channels to `slow_reader`.
        """
        self._mel, self._readers, self._slow_reader = mel, readers, slow_reader or readers
        self._batch_seconds, self._most_seconds = batch_seconds, most_seconds
        self._batcher = Batcher(
            encode, lambda piece: self._seconds(piece.mel) / batch_seconds, max_in_flight=1
        )

    async def encode(self, files: dict[str, bytes], channels: int, seconds: int | None = None) -> list[Array]:
        """The codes of each file, or of its first `seconds`. Errors call it by its key."""
        with contextlib.suppress(Heavy), Budget() as budget:
            pieces = self._pieces(files, seconds, budget, _LIGHT_SAMPLES)
            return await self._encode(pieces, channels, self._readers)
        with Budget() as budget:
            return await self._encode(self._pieces(files, seconds, budget), channels, self._slow_reader)

    async def _encode(
        self, pieces: Iterator[tuple[str, Tensor]], channels: int, readers: Executor
    ) -> list[Array]:
        """Reading runs only a batch ahead, which bounds the memory and what other callers wait behind."""
        loop = asyncio.get_running_loop()
        codes = collections.defaultdict[str, list[asyncio.Future[Array]]](list)
        ahead = collections.deque[tuple[float, asyncio.Future[Array]]]()
        try:
            while read := await loop.run_in_executor(readers, next, pieces, None):
                name, mel = read
                due = time.monotonic() + _SLACK_PER_SECOND * self._seconds(mel)
                codes[name].append(self._batcher.submit(Piece(mel, channels), due))
                ahead.append((self._seconds(mel), codes[name][-1]))
                while sum(lasts for lasts, _ in ahead) > self._batch_seconds:
                    await ahead.popleft()[1]
            return [np.concatenate([await part for part in parts]) for parts in codes.values()]
        finally:
            for _, waiting in ahead:
                waiting.cancel()

    def _pieces(
        self, files: dict[str, bytes], seconds: int | None, budget: Budget, samples_each: float = math.inf
    ) -> Iterator[tuple[str, Tensor]]:
        rows = 0
        budget.expect(samples_each)
        for name, file in files.items():
            rows -= 1  # a recording has one row more than its length
            for mel in self._mel.pieces(file, name, seconds, budget):
                if (rows := rows + len(mel)) > self._most_seconds * self._mel.rows_per_second:
                    raise TooLargeError(
                        f"{name} takes the request over this model's limit of {self._most_seconds:,} s"
                    )
                yield name, mel
                budget.expect(samples_each)

    def _seconds(self, mel: Tensor) -> float:
        return len(mel) / self._mel.rows_per_second
