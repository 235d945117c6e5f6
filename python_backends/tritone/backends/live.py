"""The entry model for text in pieces, whose audio goes out no faster than it is read.

The requests of one speech are a Triton sequence, so they are routed to one instance, in order.
The first stays open to the end: cancelling it stops the speech, and errors come on it.

Triton keeps every response of a request until the request ends, however many the caller has read. So a
caller can have the audio in turns, each on a `listen` request of its own.
"""

import asyncio
import contextvars
import math

import numpy as np

from tritone.backends.instance import Instance
from tritone.backends.model import Request
from tritone.backends.responses import Responses
from tritone.backends.speech import SpeechModel
from tritone.core import tensors
from tritone.core.errors import CancelledError, InvalidArgumentError, TritoneError
from tritone.core.tensors import Tensors
from tritone.serving.speech_metrics import RequestTimer
from tritone.serving.steps import SpeechSteps
from tritone.serving.streaming_text import StreamingTextSession
from tritone.serving.timeline import Chunk

_TURN_SECONDS = 60
_PIECE_INPUTS = {"text", "last", "flush", "listen", "stop"}


class _Speech:
    """The state of one sequence."""

    def __init__(
        self,
        steps: SpeechSteps,
        timer: RequestTimer,
        responses: Responses,
        max_characters: int,
        idle_seconds: float,
    ) -> None:
        self._steps, self._timer, self._idle_seconds = steps, timer, idle_seconds
        self._responses = responses
        self._session = StreamingTextSession(steps, max_characters)
        self._chunks = self._session.utterance.chunks()
        self._in_turns = not tensors.flag(steps.inputs, "listen", True)
        self._turn_samples = 0.0  # that the request which is getting the audio may still get
        steps.allowance.applies = not self._in_turns
        self._outcome: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._context = contextvars.copy_context()  # has the first request's trace
        self._sender: asyncio.Task[Tensors] | None = None
        self._idle_timer: asyncio.TimerHandle | None = None

    async def run(self, request: Request, ends: bool) -> Tensors:
        """Answer the first request."""
        with self._session.utterance:
            reader = asyncio.create_task(self._read())
            try:
                self.take(request, ends)
                audio = None if self._in_turns else self.listen(request)
                if ends:
                    self.end()
                await self._outcome
                return await audio if audio else {}
            finally:
                self._reset_idle_timer(False)
                reader.cancel()
                if not (self._sender and self._sender.cancel()):  # else that task closes the generator
                    await self._chunks.aclose()

    def take(self, request: Request, ends: bool) -> None:
        if tensors.flag(request.inputs, "stop"):
            raise CancelledError("the caller stopped the speech")
        self._reset_idle_timer(not ends)
        last, flush = ends or tensors.flag(request.inputs, "last"), tensors.flag(request.inputs, "flush")
        self._session.write(tensors.string(request.inputs, "text"), last, flush)

    def listen(self, request: Request) -> asyncio.Task[Tensors]:
        """Send chunks until the turn or the speech is over. The task returns the last."""
        if self._sender and not self._sender.done():
            raise InvalidArgumentError("listen came while another request was getting the audio")
        self._turn_samples = _TURN_SECONDS * self._steps.sample_rate if self._in_turns else math.inf
        self._sender = asyncio.create_task(self._send(request), context=self._context)
        return self._sender

    def end(self) -> None:
        """No further request can come, so the one that is getting the audio gets all the rest."""
        if not self._sender or self._sender.done():
            raise InvalidArgumentError(
                "sequence_end came while no request was listening, so the audio has no way out; "
                "end the text with last, and the sequence once the audio is over"
            )
        self._turn_samples, self._steps.allowance.applies = math.inf, True

    def fail(self, error: Exception) -> None:
        if not self._outcome.done():
            self._outcome.set_exception(error)

    def _reset_idle_timer(self, more: bool) -> None:
        """Triton drops an idle sequence without telling the model, so the model has its own timeout."""
        if self._idle_timer:
            self._idle_timer.cancel()
        if more:
            error = CancelledError(f"no request came for {self._idle_seconds:g} s; send empty text meanwhile")
            self._idle_timer = asyncio.get_running_loop().call_later(self._idle_seconds, self.fail, error)

    async def _read(self) -> None:
        try:
            await self._session.run(self._timer.on_text)
        except Exception as error:
            self.fail(error)

    async def _send(self, request: Request) -> Tensors:
        try:
            async for chunk in self._chunks:
                if len(chunk.audio) or chunk.times:
                    outputs = await self._responses.of(chunk)
                    self._turn_samples -= len(chunk.audio)
                    if self._turn_samples <= 0:
                        return outputs | {"more": np.array([True])}
                    request.send(outputs)
            last = await self._responses.of(Chunk(last=True))
        except asyncio.CancelledError:
            await self._chunks.aclose()
            raise
        except Exception as error:
            self.fail(error)
        if self._outcome.done():
            return {}
        self._outcome.set_result(None)
        return last


class LiveModel(SpeechModel):
    def load(self, instance: Instance) -> None:
        super().load(instance)
        self._idle_seconds = instance.sequence_idle_seconds
        self._speeches: dict[int | str, _Speech] = {}
        self._count = self.metrics.gauge("live_streams", "Speeches of text in pieces that are open")

    def read(self, request: Request) -> None:
        """Only the first request's parameters count, so a client can send them with every piece."""
        if not request.sequence()[1]:
            request.parameters = "{}"
        super().read(request)

    def counts(self, request: Request) -> bool:
        """A speech counts once, by its first request."""
        return super().counts(request) and request.sequence()[1]

    async def answer(self, request: Request) -> Tensors:
        key, starts, ends = request.sequence()
        if starts:
            return await self._open_speech(request, key, ends)
        if (speech := self._speeches.get(key)) is None:
            return {}  # it is over, and its first request got the outcome
        try:
            if extra := sorted(request.inputs.keys() - _PIECE_INPUTS):
                raise InvalidArgumentError(f"only a sequence's first request can set {', '.join(extra)}")
            speech.take(request, ends)
            turn = speech.listen(request) if tensors.flag(request.inputs, "listen") else None
            if ends:
                speech.end()
        except TritoneError as error:
            speech.fail(error)
            return {}
        if not turn:
            return {}
        try:
            await asyncio.wait([turn])
        except asyncio.CancelledError:
            turn.cancel()
            speech.fail(CancelledError("the caller cancelled the request"))
            raise
        return {} if turn.cancelled() else turn.result()

    async def _open_speech(self, request: Request, key: int | str, ends: bool) -> Tensors:
        if earlier := self._speeches.pop(key, None):
            earlier.fail(CancelledError("another sequence started with the same id"))
        with self.admitted(request, live=True) as (steps, timer):
            responses = self.responses(request, steps, timer)
            speech = self._speeches[key] = _Speech(
                steps, timer, responses, self.max_characters, self._idle_seconds
            )
            try:
                self._count.set_now(len(self._speeches))
                return await speech.run(request, ends)
            finally:
                if self._speeches.get(key) is speech:
                    del self._speeches[key]
                self._count.set_now(len(self._speeches))
