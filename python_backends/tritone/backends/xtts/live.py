"""xtts_live: text in pieces, and audio no faster than it is read.

The requests of one speech are a Triton sequence, which is what brings them to one instance, in order.
The first stays open to the end: cancelling it stops the speech, and errors come on it.

Triton keeps every response of a request until the request ends, however many the caller has read. So a
caller can have the audio in turns, each on a `listen` request of its own.
"""

import asyncio
import math
from collections.abc import Coroutine
from typing import Any

import numpy as np

from tritone import tensors
from tritone.backends.audience import Listener
from tritone.backends.instance import Instance
from tritone.backends.model import Request
from tritone.backends.xtts.speech import SpeechModel
from tritone.errors import CancelledError, InvalidArgumentError, TritoneError
from tritone.tensors import Tensors
from tritone.xtts.dictation import Dictation
from tritone.xtts.pipeline import Chunk

_TURN_SECONDS = 60
_PIECE_INPUTS = {"text", "last", "listen", "stop"}


class _Speech:
    def __init__(self, dictation: Dictation, caller: Listener, in_turns: bool, idle_seconds: float) -> None:
        self.dictation, self.caller, self.in_turns = dictation, caller, in_turns
        self.listener: asyncio.Task[Tensors] | None = None
        self.outcome: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._idle_seconds = idle_seconds
        self._timer: asyncio.TimerHandle | None = None
        self._task = asyncio.create_task(self._run())

    def heard_from(self, more_to_come: bool) -> None:
        """Triton drops an idle sequence without telling the model, so the model keeps the same time."""
        if self._timer:
            self._timer.cancel()
        if more_to_come:
            error = CancelledError(f"no request came for {self._idle_seconds:g} s; send empty text meanwhile")
            self._timer = asyncio.get_running_loop().call_later(self._idle_seconds, self.fail, error)

    def listen(self, work: Coroutine[Any, Any, Tensors]) -> asyncio.Task[Tensors]:
        self.listener = asyncio.create_task(work)
        return self.listener

    def fail(self, error: Exception) -> None:
        if not self.outcome.done():
            self.outcome.set_exception(error)

    def close(self) -> None:
        self.heard_from(more_to_come=False)
        self._task.cancel()
        if self.listener:
            self.listener.cancel()

    async def _run(self) -> None:
        try:
            await self.dictation.speak(self.caller.waits)
        except Exception as error:
            self.fail(error)
        if not self.outcome.done():
            self.outcome.set_result(None)


class LiveModel(SpeechModel):
    def load(self, instance: Instance) -> None:
        super().load(instance)
        self._idle_seconds = instance.sequence_idle_seconds
        self._speeches: dict[int | str, _Speech] = {}
        self._count = self._metrics.gauge("live_streams", "Streams that xtts_live has open")

    async def answer(self, request: Request) -> Tensors:
        key, starts, ends = request.sequence()
        if starts:
            with self._admission, Listener(self._audience) as caller:
                return await self._open_speech(request, caller, key, ends)
        if (speech := self._speeches.get(key)) is None:
            return {}  # it is over, and its first request has said how
        try:
            if extra := sorted(request.inputs.keys() - _PIECE_INPUTS):
                raise InvalidArgumentError(f"only a sequence's first request can set {', '.join(extra)}")
            self._take(speech, request, ends)
            if not tensors.flag(request.inputs, "listen"):
                return {}
            if speech.listener and not speech.listener.done():
                raise InvalidArgumentError("listen came while another request was getting the audio")
        except TritoneError as error:
            speech.fail(error)
            return {}
        turn = speech.listen(self._send_audio(speech, request, math.inf if ends else _TURN_SECONDS))
        try:
            await asyncio.wait([turn])
        except asyncio.CancelledError:
            turn.cancel()
            speech.fail(CancelledError("the caller cancelled the request"))
            raise
        return {} if turn.cancelled() else turn.result()

    async def _open_speech(self, request: Request, caller: Listener, key: int | str, ends: bool) -> Tensors:
        if earlier := self._speeches.pop(key, None):
            earlier.fail(CancelledError("another sequence started with the same id"))
        dictation = Dictation(self._stages, request.inputs, self._longest)
        in_turns = not tensors.flag(request.inputs, "listen", True)
        speech = self._speeches[key] = _Speech(dictation, caller, in_turns, self._idle_seconds)
        try:
            self._count.set_now(len(self._speeches))
            self._take(speech, request, ends)
            audio = None if in_turns else speech.listen(self._send_audio(speech, request, math.inf))
            await speech.outcome
            return await audio if audio else {}
        finally:
            speech.close()
            if self._speeches.get(key) is speech:
                del self._speeches[key]
            self._count.set_now(len(self._speeches))

    def _take(self, speech: _Speech, request: Request, ends: bool) -> None:
        if tensors.flag(request.inputs, "stop"):
            raise CancelledError("the caller stopped the speech")
        speech.heard_from(more_to_come=speech.in_turns or not ends)
        speech.dictation.write(request.inputs, last=ends or tensors.flag(request.inputs, "last"))

    async def _send_audio(self, speech: _Speech, request: Request, seconds: float) -> Tensors:
        """Send chunks until `seconds` have gone or the speech is over. Return the last response."""
        chunks, samples = speech.dictation.chunks, seconds * self._stages.config.sample_rate
        while True:
            chunk = await chunks.get()
            chunks.task_done()
            if chunk is None:
                return self._outputs(Chunk(np.zeros(0, np.float32)), speech.caller)
            if (samples := samples - len(chunk.audio)) <= 0:
                return self._outputs(chunk, speech.caller) | {"more": np.array([True])}
            try:
                request.send(self._outputs(chunk, speech.caller))
            except Exception as error:
                speech.fail(error)
                return {}
