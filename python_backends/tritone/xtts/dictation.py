"""Speech from text that is still arriving."""

import asyncio
from collections.abc import Callable

import numpy as np

from tritone import tensors
from tritone.errors import InvalidArgumentError, TooLargeError
from tritone.tensors import Tensors
from tritone.timeline import silence
from tritone.xtts.pipeline import Chunk, Utterance
from tritone.xtts.stages import Stages
from tritone.xtts.stretches import Stretches


class Dictation:
    """`write` takes the text and `speak` fills `chunks`, no more than a segment ahead of their reader."""

    def __init__(self, stages: Stages, inputs: Tensors, longest: int) -> None:
        self.chunks = asyncio.Queue[Chunk | None]()  # None ends them; mark each with `task_done`
        self._utterance = Utterance(stages, inputs, live=True, emit=self.chunks.put_nowait)
        self._stretches = Stretches(stages, inputs)
        self._pieces = asyncio.Queue[tuple[str, bool]]()
        self._sample_rate = stages.config.sample_rate
        self._added = asyncio.Event()
        self._longest, self._characters = longest, 0
        self._closed = self._all_added = False

    def write(self, inputs: Tensors, last: bool) -> None:
        piece = tensors.string(inputs, "text")
        if piece and self._closed:
            raise InvalidArgumentError("text came after the last piece")
        self._characters += len(piece)
        if self._characters > self._longest:
            raise TooLargeError(
                f"text has {self._characters:,} characters; this model's limit is {self._longest:,}"
            )
        if (piece or last) and not self._closed:
            self._pieces.put_nowait((piece, last))
            self._closed = last

    async def speak(self, on_words: Callable[[], None]) -> None:
        """Returns when the reader has taken every chunk. `on_words` is called when there is more to say."""
        with self._utterance:
            tasks = asyncio.create_task(self._read(on_words)), asyncio.create_task(self._play())
            try:
                await asyncio.gather(*tasks)
            finally:
                for task in tasks:
                    task.cancel()

    async def _read(self, on_words: Callable[[], None]) -> None:
        await self._utterance.find_voice()  # while the first clause is still being written
        while not self._all_added:
            piece, last = await self._pieces.get()
            if segments := await self._stretches.feed(piece, last):
                on_words()
                self._utterance.add(segments)
            self._all_added = last
            self._added.set()
            await asyncio.sleep(0)  # a backlog of pieces must not hold up other requests

    async def _play(self) -> None:
        while self._utterance.unfinished or not self._all_added:
            if self._utterance.unfinished:
                self.chunks.put_nowait(await self._utterance.finish_segment())
                await self.chunks.join()
            else:
                self._added.clear()
                await self._added.wait()
        if pause := silence(self._stretches.closing_pause, self._sample_rate):
            self.chunks.put_nowait(Chunk(np.zeros(pause, np.float32)))
        self.chunks.put_nowait(None)
        await self.chunks.join()
