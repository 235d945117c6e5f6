"""What the WebSocket protocols share: several speeches on one socket, each of which can be cancelled."""

import asyncio
import contextlib
import json
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any

import pydantic
from fastapi import WebSocket, WebSocketDisconnect
from starlette.exceptions import HTTPException

from tritone.server.gateway import errors, json_limit
from tritone.server.gateway.guard import first_of
from tritone.server.gateway.live_text import Backlog, LiveText
from tritone.server.gateway.service import Service
from tritone_client import InvalidArgument, NotFound, TritoneError, Unavailable

MAX_CONTEXTS = 32
ContextId = Annotated[str, pydantic.Field(max_length=256)] | None
Message = dict[str, Any]

_SPEECH_OVERHEAD = 1024  # bytes
_CLOSE_CODES = {413: 1009, 429: 1013, 500: 1011, 503: 1013}
_MISTAKES = (InvalidArgument, NotFound, pydantic.ValidationError)  # the socket outlives these


@dataclass(eq=False)
class _Speech:
    context: str | None
    text: LiveText
    speak: Callable[[LiveText], Awaitable[None]]
    size: int  # what it adds to the backlog until its turn comes
    task: asyncio.Task[None] | None = None


class SocketSession(ABC):
    """A context's speeches are spoken in turn, and different contexts side by side."""

    def __init__(self, socket: WebSocket, service: Service) -> None:
        self._socket, self.service, self._seconds = socket, service, service.settings.timeout_seconds
        self._backlog = Backlog(service.settings.max_body_bytes)
        self._contexts: dict[str | None, deque[_Speech]] = {}
        self._tasks = set[asyncio.Task[None]]()
        self._outcome: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._closing = self._has_sent = False

    @abstractmethod
    async def handle(self, raw: str) -> None:
        """Act on one message. It never waits for a speech, so that a cancellation is seen at once."""

    @abstractmethod
    def error_message(self, status: int, error: Message, context: str | None) -> Message: ...

    async def run(self) -> None:
        await self._socket.accept()
        failure, code = None, 1000
        try:
            await first_of(self._receive_loop(), self._outcome)
        except WebSocketDisconnect:
            pass
        except Exception as error:
            status, body = errors.describe(error)
            failure, code = self.error_message(status, body, None), _CLOSE_CODES.get(status, 1008)
        finally:
            for context in list(self._contexts):
                self.cancel(context)
            await asyncio.gather(*self._tasks, return_exceptions=True)
        with contextlib.suppress(WebSocketDisconnect, RuntimeError, TimeoutError):  # the caller may have gone
            async with asyncio.timeout(self._seconds):
                if failure:
                    await self._socket.send_text(json.dumps(failure))
                await self._socket.close(code)

    def newest(self, context: str | None) -> LiveText | None:
        """The text of the context's last unfinished speech."""
        return self._contexts[context][-1].text if context in self._contexts else None

    def open_text(self, context: str | None) -> LiveText | None:
        return text if (text := self.newest(context)) and not text.ended else None

    def begin(
        self, context: str | None, speak: Callable[[LiveText], Awaitable[None]], holds: int = 0
    ) -> LiveText:
        """`holds` is the bytes that `speak` alone keeps in memory."""
        if context not in self._contexts and len(self._contexts) >= MAX_CONTEXTS:
            raise InvalidArgument(f"a socket can have {MAX_CONTEXTS} unfinished contexts: end one first")
        speech = _Speech(context, LiveText(self._backlog), speak, _SPEECH_OVERHEAD + holds)
        self._backlog.change(speech.size)
        self._contexts.setdefault(context, deque()).append(speech)
        self._advance(context)
        return speech.text

    def cancel(self, context: str | None, newest_only: bool = False) -> None:
        """Nothing more of these speeches is sent, while their calls to Triton wind up."""
        while queue := self._contexts.get(context):
            speech = queue.pop()
            speech.text.drop()
            if speech.task:
                speech.task.cancel()
            else:
                self._backlog.change(-speech.size)
            if newest_only:
                break
        self._advance(context)

    def close(self) -> None:
        """Close once the texts that were ended or flushed have been spoken."""
        self._closing = True
        for context in list(self._contexts):
            if (text := self.open_text(context)) and text.flushed:
                text.end()
            elif text:
                self.cancel(context, newest_only=True)
        self._advance(None)

    async def send(self, content: bytes | Message) -> None:
        try:
            async with asyncio.timeout(self._seconds):
                if isinstance(content, bytes):
                    await self._socket.send_bytes(content)
                else:
                    await self._socket.send_text(json.dumps(content))
        except TimeoutError:
            raise HTTPException(408, f"nothing was read for {self._seconds:g} s") from None
        self._has_sent = True

    @contextlib.asynccontextmanager
    async def reporting(self, context: str | None) -> AsyncIterator[None]:
        """Tell the caller of an error. Only the server's own trouble outside a context ends the session."""
        try:
            yield
        except (TritoneError, *_MISTAKES) as error:
            if context is None and not isinstance(error, _MISTAKES):
                raise
            await self.send(self.error_message(*errors.describe(error), context))

    async def _receive_loop(self) -> None:
        while (message := await self._receive())["type"] == "websocket.receive":
            async with self.reporting(None):
                if (raw := message.get("text")) is None:
                    raise InvalidArgument("send JSON in text frames, not binary ones")
                json_limit.check(raw)
                if not self._closing:
                    await self.handle(raw)
            await asyncio.sleep(0)  # a flood of messages must not keep the loop from other callers

    async def _receive(self) -> Any:
        """A caller who is being answered, or whose complete text is being spoken, is not idle."""
        while True:
            self._has_sent = False
            try:
                async with asyncio.timeout(self._seconds):
                    return await self._socket.receive()
            except TimeoutError:
                if not (self._has_sent or any(queue[0].text.ended for queue in self._contexts.values())):
                    raise HTTPException(408, f"no message came for {self._seconds:g} s") from None

    def _advance(self, context: str | None) -> None:
        if not (queue := self._contexts.get(context)):
            self._contexts.pop(context, None)
            if self._closing and not (self._contexts or self._outcome.done()):
                self._outcome.set_result(None)
        elif not queue[0].task:
            self._backlog.change(-queue[0].size)
            queue[0].task = task = asyncio.create_task(self._speak(queue[0]))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _speak(self, speech: _Speech) -> None:
        self.service.speaking_sockets += 1
        try:
            if self.service.stopping:
                raise Unavailable("the server is stopping")
            await speech.speak(speech.text)
        except Exception as error:
            if not self._outcome.done():
                self._outcome.set_exception(error)
        else:
            self._contexts[speech.context].popleft()
            self._advance(speech.context)
        finally:
            self.service.speaking_sockets -= 1
