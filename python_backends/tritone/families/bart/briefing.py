"""briefing: an article in, and its summary out, spoken while it is still being written.

It calls the stages of both families itself, since one decoupled model cannot safely call another.
"""

import asyncio
import contextlib
import sys

from tritone.backends.model import Request
from tritone.core.errors import InvalidArgumentError, quoted
from tritone.core.tensors import Tensors
from tritone.families.bart.entry import SummaryModel
from tritone.families.bart.summary import Summary
from tritone.families.xtts.entry import XttsModel
from tritone.serving.streaming_text import StreamingTextSession
from tritone.text import has_speech

_PENALTY = "repetition_penalty"  # both families have one, and under this name it is the speech's


class BriefingModel(SummaryModel, XttsModel):
    STEM = "briefing"

    async def answer(self, request: Request) -> Tensors:
        async def send() -> Tensors:
            """Each chunk goes with the text that was written since the one before."""
            async with contextlib.aclosing(session.utterance.chunks()) as chunks:
                while True:
                    chunk = await anext(chunks)
                    outputs = await responses.of(chunk) | summary.outputs("".join(unsent))
                    unsent.clear()
                    if chunk.last:
                        return outputs
                    request.send(outputs)

        with self.admitted(request, live=True) as (steps, timer):
            responses = self.responses(request, steps, timer)
            timer.on_text()
            session, unsent = StreamingTextSession(steps, sys.maxsize), list[str]()
            with await self._prepare(request.inputs) as summary, session.utterance:
                jobs = _write(summary, session, unsent), session.run(timer.on_text), send()
                tasks = [asyncio.ensure_future(job) for job in jobs]
                try:
                    return (await asyncio.gather(*tasks))[-1]  # type: ignore[return-value]
                finally:
                    for task in tasks:
                        task.cancel()

    async def _prepare(self, inputs: Tensors) -> Summary:
        own = {name.removeprefix("summary_"): tensor for name, tensor in inputs.items() if name != _PENALTY}
        try:
            return await self._summarizer.prepare(own, live=True)
        except InvalidArgumentError as error:
            raise type(error)(str(error).replace(_PENALTY, f"summary_{_PENALTY}")) from None


async def _write(summary: Summary, session: StreamingTextSession, unsent: list[str]) -> None:
    wordless: str | None = ""  # all of the summary, until it has a word
    while not summary.finished:
        unsent.append(piece := await summary.read())
        if wordless is not None:
            wordless = None if has_speech(wordless + piece) else wordless + piece
        if wordless is not None and summary.finished:
            raise InvalidArgumentError(f"the summary has nothing to say: {quoted(wordless)}")
        session.write(piece, last=summary.finished)
