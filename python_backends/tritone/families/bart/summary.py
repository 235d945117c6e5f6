"""One request from text to summary: its parts are generated concurrently and read in order."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Self

import numpy as np

from tritone.core import tensors
from tritone.core.tensors import Array, Tensors
from tritone.families.bart.checkpoint import Checkpoint, settings
from tritone.families.bart.tokenizer import Tokenizer
from tritone.serving import tracing
from tritone.serving.engine_rpc.client import EngineClient
from tritone.serving.engine_rpc.generation import Generation
from tritone.serving.lookahead import Lookahead
from tritone.serving.playback import SLACK_SECONDS, Urgency

BETWEEN_PARTS = "\n\n"
_PARTS_AHEAD = 32
_LONG_TEXT = 20_000  # characters
_GREEDY = {"num_beams": np.array([1], np.int32)}


class Summarizer:
    def __init__(self, checkpoint: Checkpoint, generator: EngineClient, longest: int) -> None:
        config = checkpoint.config
        self._checkpoint, self._generator, self._longest = checkpoint, generator, longest
        self._tokenizer = Tokenizer(checkpoint.folder, config.positions, config.vocab)
        # Short texts never wait behind long ones, and only one long text at a time takes memory.
        self._short_pool, self._long_pool = ThreadPoolExecutor(2), ThreadPoolExecutor(1)

    async def prepare(self, inputs: Tensors, live: bool) -> "Summary":
        """If `live`, the text is streamed, so it is greedy by default: beam search has none until it ends."""
        overrides = (_GREEDY if live else {}) | tensors.pick(inputs, settings.INPUTS)
        self._checkpoint.search_for(overrides)  # a bad setting is refused before any work
        urgency = Urgency.of_request(inputs, live)
        text = tensors.string(inputs, "text", longest=self._longest)
        threads = self._long_pool if len(text) > _LONG_TEXT else self._short_pool
        with tracing.span("text"):
            sources = await asyncio.get_running_loop().run_in_executor(threads, self._tokenizer.sources, text)
        return Summary(self._generator, self._tokenizer, sources, overrides, urgency)


class Summary:
    """A context manager: entering it starts the work, and leaving it cancels whatever is unfinished."""

    def __init__(
        self,
        generator: EngineClient,
        tokenizer: Tokenizer,
        sources: list[Array],
        overrides: Tensors,
        urgency: Urgency,
    ) -> None:
        self.parts = len(sources)
        self._generator, self._tokenizer, self._overrides, self._urgency = (
            generator,
            tokenizer,
            overrides,
            urgency,
        )
        self._sources, self._parts = sources, Lookahead(self._start, lambda: _PARTS_AHEAD)
        self._text, self._tokens_read = tokenizer.detokenizer(), 0  # of the first unfinished part

    def __enter__(self) -> Self:
        self._parts.extend(self._sources)
        return self

    def __exit__(self, *_: object) -> None:
        for generation in self._parts.started:
            self._generator.release(generation)

    @property
    def finished(self) -> bool:
        return not self._parts.started

    async def read(self) -> str:
        """The next piece: new words if live, and otherwise a part. Only the last can be empty."""
        generation = self._parts.started[0]
        while True:
            await generation.changed()
            if self._urgency.live or generation.finished:
                piece = self._text.feed(generation.ids()[self._tokens_read :].tolist(), generation.finished)
                self._tokens_read = generation.tokens
                if generation.finished:
                    break
                if piece:
                    return piece
        self._text, self._tokens_read = self._tokenizer.detokenizer(), 0
        self._parts.advance()
        return piece if self.finished else piece + BETWEEN_PARTS

    def outputs(self, text: str) -> Tensors:
        return {"summary": tensors.of_strings([text]), "parts": np.array([self.parts], np.int32)}

    def _start(self, sources: list[Array], ahead: int) -> list[Generation]:
        jobs = {"source_tokens": np.concatenate(sources), "source_lengths": tensors.lengths_of(sources)}
        needed = (time.monotonic() + SLACK_SECONDS * (ahead + n) for n in range(len(sources)))
        return self._generator.start(self._overrides | jobs, list(map(self._urgency.deadline, needed)))
