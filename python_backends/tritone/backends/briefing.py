"""briefing: an article in, and its summary out, spoken while it is still being written.

It calls the stages of both families itself, since one decoupled model cannot safely call another.
"""

import asyncio
import sys

import numpy as np

from tritone import tensors
from tritone.backends.audience import Listener
from tritone.backends.bart.summary import SummaryModel, outputs
from tritone.backends.model import Request
from tritone.backends.xtts.speech import SpeechModel
from tritone.bart.pipeline import Summary
from tritone.errors import InvalidArgumentError, quoted
from tritone.tensors import Tensors
from tritone.text import has_speech
from tritone.xtts.dictation import Dictation
from tritone.xtts.pipeline import Chunk

_PENALTY = "repetition_penalty"  # both families have one, and under this name it is the speech's


class BriefingModel(SummaryModel, SpeechModel):
    STEM = "briefing"

    async def answer(self, request: Request) -> Tensors:
        with self._admission, Listener(self._audience) as listener:
            listener.waits()
            dictation = Dictation(self._stages, request.inputs, sys.maxsize)
            with await self._prepare(request.inputs) as summary:
                unsent: list[str] = []
                tasks = (
                    asyncio.create_task(_write(summary, dictation, unsent)),
                    asyncio.create_task(dictation.speak(listener.waits)),
                    asyncio.create_task(self._send(request, listener, summary, dictation, unsent)),
                )
                try:
                    return (await asyncio.gather(*tasks))[-1]
                finally:
                    for task in tasks:
                        task.cancel()

    async def _prepare(self, inputs: Tensors) -> Summary:
        own = {name.removeprefix("summary_"): tensor for name, tensor in inputs.items() if name != _PENALTY}
        try:
            return await self._summarizer.prepare(own, live=True)
        except InvalidArgumentError as error:
            raise type(error)(str(error).replace(_PENALTY, f"summary_{_PENALTY}")) from None

    async def _send(
        self, request: Request, listener: Listener, summary: Summary, dictation: Dictation, unsent: list[str]
    ) -> Tensors:
        """Each chunk goes with the text that was written since the one before. Return the last response."""
        while True:
            chunk = await dictation.chunks.get()
            dictation.chunks.task_done()
            response = self._outputs(chunk or Chunk(np.zeros(0, np.float32)), listener)
            response |= outputs(summary, "".join(unsent))
            unsent.clear()
            if chunk is None:
                return response
            request.send(response)


async def _write(summary: Summary, dictation: Dictation, unsent: list[str]) -> None:
    wordless: str | None = ""  # all of the summary, until it has a word
    while not summary.finished:
        unsent.append(piece := await summary.read())
        if wordless is not None:
            wordless = None if has_speech(wordless + piece) else wordless + piece
        if wordless is not None and summary.finished:
            raise InvalidArgumentError(f"the summary has nothing to say: {quoted(wordless)}")
        dictation.write({"text": tensors.of_strings([piece])}, last=summary.finished)
