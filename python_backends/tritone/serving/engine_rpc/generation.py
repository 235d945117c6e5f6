"""One job's output so far."""

import asyncio

import numpy as np

from tritone.core.errors import TritoneError
from tritone.core.tensors import Array, Tensors
from tritone.engine.types import Progress, State
from tritone.serving.engine_rpc import messages
from tritone.serving.tracing import JobSpans


class Generation:
    def __init__(self, number: int, inputs: Tensors) -> None:
        self.number, self.inputs = number, inputs  # its id, and the inputs that it was submitted with
        self.tokens = 0
        self.updated: float | None = None  # when its last piece came
        self.finished = self.capped = False
        self.spans: JobSpans | None = None  # while a traced job runs
        self._parts: list[Progress] = []
        self._error: Exception | None = None
        self._changed = asyncio.Event()

    async def changed(self) -> None:
        await self._changed.wait()
        self._changed.clear()
        if self._error:
            raise self._error

    def ids(self) -> Array:
        return self.whole().tokens if self._parts else np.zeros(0, np.int32)

    def latents(self) -> Array:
        latents = self.whole().latents
        assert latents is not None
        return latents

    def attention(self) -> Array:
        attention = self.whole().attention
        assert attention is not None
        return attention

    def whole(self) -> Progress:
        if len(self._parts) > 1:
            self._parts = [messages.join(self._parts)]
        return self._parts[0]

    def extend(self, part: Progress) -> None:
        if self.spans and part.queued is not None:
            self.spans.queued = part.queued
        if part.state == State.RESTARTED:
            self._parts, self.tokens = [], 0
            return
        self._parts.append(part.copy())
        self.tokens += len(part.tokens)
        self.finished, self.capped = part.state.final, part.state == State.CAPPED
        self._changed.set()
        if part.state == State.FAILED:
            self.fail(TritoneError(messages.OVERFLOW))
        if self.finished:
            self.end_spans()

    def fail(self, error: Exception) -> None:
        self._error = error
        self._changed.set()
        self.end_spans()

    def end_spans(self) -> None:
        if self.spans:
            self.spans.end(self.tokens, self.finished and not self._error)
            self.spans = None
