"""bart and bart_stream: a text in, and its summary out."""

import numpy as np

from tritone import tensors
from tritone.backends.bart import open_checkpoint
from tritone.backends.instance import Instance
from tritone.backends.model import Request
from tritone.backends.orchestrator import MAX_ENGINES, Orchestrator
from tritone.bart.pipeline import Summarizer, Summary
from tritone.relay.session import Session
from tritone.tensors import Tensors


class SummaryModel(Orchestrator):
    STEM = "bart"

    def load(self, instance: Instance) -> None:
        super().load(instance)
        submit, poll = self.callee("bart_generator", 4), self.callee("bart_generator", MAX_ENGINES)
        generator = Session(submit, poll, latents=False)
        self._summarizer = Summarizer(open_checkpoint(instance), generator, self._longest)


class WholeModel(SummaryModel):
    async def answer(self, request: Request) -> Tensors:
        with self._admission, await self._summarizer.prepare(request.inputs, live=False) as summary:
            return outputs(summary, "".join([await summary.read() for _ in range(summary.parts)]))


class StreamModel(SummaryModel):
    async def answer(self, request: Request) -> Tensors:
        with self._admission, await self._summarizer.prepare(request.inputs, live=True) as summary:
            while True:
                piece = outputs(summary, await summary.read())
                if summary.finished:
                    return piece
                request.send(piece)


def outputs(summary: Summary, text: str) -> Tensors:
    return {"summary": tensors.of_strings([text]), "parts": np.array([summary.parts], np.int32)}
