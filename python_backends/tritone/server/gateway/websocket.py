"""Text in and audio out over one WebSocket, in vLLM-Omni's messages."""

import asyncio
import contextlib
import io
import json
from collections.abc import AsyncIterator
from typing import Any, Literal

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from tritone.audio.encode_stream import Kind
from tritone.server.gateway import errors, json_limit, words
from tritone.server.gateway.fields import SpeechFields
from tritone.server.gateway.guard import first_of
from tritone.server.gateway.service import Service, ServiceDep
from tritone_client import InvalidArgument, TooLarge, Unavailable

router = APIRouter()

_CLOSE_CODES = {413: 1009, 429: 1013, 500: 1011, 503: 1013}
_MESSAGE_OVERHEAD = 64  # bytes, so that empty messages count too


class _Config(SpeechFields):
    response_format: Kind = "wav"


class _Message(BaseModel):
    type: Literal["session.config", "input.text", "input.done", "session.close"]
    text: str = ""


class _Closed(Exception):
    """The caller asked to end the session."""


class _Session:
    def __init__(self, socket: WebSocket, service: Service) -> None:
        self._socket, self._service, self._settings = socket, service, service.settings
        self._inbox, self._unread = asyncio.Queue[str](), 0

    async def receive_loop(self) -> None:
        """Never waits for the speech, so that it notices at once when the caller leaves."""
        while (message := await self._socket.receive())["type"] == "websocket.receive":
            if (text := message.get("text")) is None:
                raise InvalidArgument("send JSON in text frames, not binary ones")
            self._unread += len(text) + _MESSAGE_OVERHEAD
            if self._unread > self._settings.max_body_bytes:
                raise TooLarge(f"over {self._settings.max_body_bytes:,} bytes of messages are waiting")
            self._inbox.put_nowait(text)

    async def respond_loop(self) -> None:
        config = _Config()
        while True:
            message, raw = await self._next()
            if message.type == "session.config":
                config = _Config.model_validate_json(raw)
            elif message.type == "input.done":
                await self._send({"type": "session.done", "total_sentences": 0})
            elif self._service.stopping:
                raise Unavailable("the server is stopping")
            else:
                self._service.speaking_sockets += 1
                try:
                    await self._speak(config, message.text)
                finally:
                    self._service.speaking_sockets -= 1

    async def _speak(self, config: _Config, first: str) -> None:
        async def pieces() -> AsyncIterator[str]:
            yield first
            while (message := (await self._next())[0]).type == "input.text":
                yield message.text
            if message.type != "input.done":
                raise InvalidArgument("session.config can come only before the text or after input.done")

        how, started, sent = config.encoding, False, 0
        target = self._service.target(config.model)
        options = await config.options(target)
        text: str | AsyncIterator[str] = pieces()
        if not target.speech.text_in_pieces:
            text = await self._whole(pieces())
            target = self._service.target(config.model)  # the checkpoint may have been replaced meanwhile
            options = await config.options(target)
        chunks = target.client.stream(text, **options)
        async with contextlib.aclosing(words.with_audio(chunks, how)) as audio:
            async for data in audio:
                if not started:
                    started = True
                    start = {
                        "sentence_index": 0,
                        "sentence_text": "",
                        "format": how.kind,
                        "sample_rate": how.rate,
                    }
                    await self._send({"type": "audio.start", **start})
                if isinstance(data, bytes):
                    await self._send(data)
                    sent += len(data)
                else:
                    await self._send({"type": "audio.words", **data})
        if sent:
            await self._send({"type": "audio.done", "sentence_index": 0, "total_bytes": sent, "error": False})
        await self._send({"type": "session.done", "total_sentences": int(sent > 0)})

    async def _whole(self, pieces: AsyncIterator[str]) -> str:
        text, limit = io.StringIO(), self._settings.max_body_bytes
        async for piece in pieces:
            text.write(piece)
            if text.tell() > limit:
                raise TooLarge(f"the text is over the limit of {limit:,} characters")
        return text.getvalue()

    async def _next(self) -> tuple[_Message, str]:
        async with self._timeout("no message came"):
            raw = await self._inbox.get()
        self._unread -= len(raw) + _MESSAGE_OVERHEAD
        await asyncio.sleep(0)  # a backlog must not keep the loop from other callers
        json_limit.check(raw)
        if (message := _Message.model_validate_json(raw)).type == "session.close":
            raise _Closed
        return message, raw

    async def _send(self, content: bytes | dict[str, Any]) -> None:
        async with self._timeout("nothing was read"):
            if isinstance(content, bytes):
                await self._socket.send_bytes(content)
            else:
                await self._socket.send_text(json.dumps(content))

    @contextlib.asynccontextmanager
    async def _timeout(self, cause: str) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(seconds := self._settings.timeout_seconds):
                yield
        except TimeoutError:
            raise HTTPException(408, f"{cause} for {seconds:g} s") from None


@router.websocket("/v1/audio/speech/stream")
async def speech_stream(socket: WebSocket, service: ServiceDep) -> None:
    await socket.accept()
    session, failure, code = _Session(socket, service), None, 1000
    try:
        await first_of(session.receive_loop(), session.respond_loop())
    except (_Closed, WebSocketDisconnect):
        pass
    except Exception as error:
        status, body = errors.describe(error)
        failure, code = body | {"type": "error", "status": status}, _CLOSE_CODES.get(status, 1008)
    with contextlib.suppress(WebSocketDisconnect, RuntimeError, TimeoutError):  # the caller may have gone
        async with asyncio.timeout(service.settings.timeout_seconds):
            if failure:
                await socket.send_text(json.dumps(failure))
            await socket.close(code)
