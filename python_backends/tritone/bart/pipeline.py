"""One request from text to summary: its parts generate side by side and are read in order."""

import asyncio
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from typing import Self

import numpy as np

from tritone import tensors
from tritone.bart import settings
from tritone.bart.checkpoint import Checkpoint
from tritone.bart.tokenizer import Tokenizer
from tritone.relay.session import Generation, Session
from tritone.tensors import Array, Tensors

BETWEEN_PARTS = "\n\n"
_PARTS_AHEAD = 32  # bounds one request's share of the engine
_LONG_TEXT = 20_000  # characters
_GREEDY = {"num_beams": np.array([1], np.int32)}


class Summarizer:
    def __init__(self, checkpoint: Checkpoint, generator: Session, longest: int) -> None:
        config = checkpoint.config
        self._checkpoint, self._generator, self._longest = checkpoint, generator, longest
        self._tokenizer = Tokenizer(checkpoint.folder, config.positions, config.vocab)
        # Articles never wait behind books, and only one book at a time takes memory.
        self._articles, self._books = ThreadPoolExecutor(2), ThreadPoolExecutor(1)

    async def prepare(self, inputs: Tensors, live: bool) -> "Summary":
        """If `live`, someone takes the text as it comes. Beams would give none until their end."""
        overrides = (_GREEDY if live else {}) | tensors.pick(inputs, settings.INPUTS)
        self._checkpoint.search_for(overrides)  # a bad setting is refused before any work
        text = tensors.string(inputs, "text", longest=self._longest)
        threads = self._books if len(text) > _LONG_TEXT else self._articles
        sources = await asyncio.get_running_loop().run_in_executor(threads, self._tokenizer.sources, text)
        return Summary(self._generator, self._tokenizer, sources, overrides, live)


class Summary:
    """A context manager: entering it starts the work, and leaving it cancels whatever is unfinished."""

    def __init__(
        self, generator: Session, tokenizer: Tokenizer, sources: list[Array], overrides: Tensors, live: bool
    ) -> None:
        self.parts = len(sources)
        self._generator, self._tokenizer, self._overrides, self._live = generator, tokenizer, overrides, live
        self._waiting = deque(sources)
        self._ahead: deque[Generation] = deque()
        self._given = 0  # characters of the first part in `_ahead`

    def __enter__(self) -> Self:
        self._start()
        return self

    def __exit__(self, *_: object) -> None:
        for generation in self._ahead:
            self._generator.release(generation)

    @property
    def finished(self) -> bool:
        return not self._ahead

    async def read(self) -> str:
        """The next piece: new words if live, and otherwise a part. Only the last can be empty."""
        generation = self._ahead[0]
        while True:
            await generation.changed()
            if generation.finished:
                piece, self._given = self._tokenizer.decode(generation.ids())[self._given :], 0
                self._ahead.popleft()
                self._start()
                return piece if self.finished else piece + BETWEEN_PARTS
            if self._live and (piece := self._tokenizer.decode(generation.ids(), False)[self._given :]):
                self._given += len(piece)
                return piece

    def _start(self) -> None:
        ahead = len(self._ahead)
        if not self._waiting or ahead > _PARTS_AHEAD * 3 // 4:
            return
        sources = [self._waiting.popleft() for _ in range(min(len(self._waiting), _PARTS_AHEAD - ahead))]
        jobs = self._overrides | {
            "source_tokens": np.concatenate(sources),
            "source_lengths": tensors.lengths_of(sources),
            "priority": np.array([ahead + (not self._live)], np.int32),
        }
        self._ahead += self._generator.start(jobs, len(sources))
