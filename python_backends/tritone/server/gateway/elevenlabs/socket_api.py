"""ElevenLabs' WebSockets: stream-input for one speech, and multi-stream-input for several."""

import contextlib
import functools
import re
from abc import abstractmethod

from fastapi import APIRouter, WebSocket
from pydantic import BaseModel

from tritone.server.gateway.elevenlabs import alignment
from tritone.server.gateway.elevenlabs.alignment import Character
from tritone.server.gateway.elevenlabs.fields import DEFAULT_FORMAT, Options, VoiceSettings, encoding_of
from tritone.server.gateway.live_text import LiveText, spoken
from tritone.server.gateway.service import Service, ServiceDep
from tritone.server.gateway.socket_session import ContextId, Message, SocketSession
from tritone.text.characters import CLOSERS

router = APIRouter()

_SENTENCE_END = re.compile(rf"[.!?…؟।][{CLOSERS}]?\Z")


class _Query(Options):
    output_format: str = DEFAULT_FORMAT
    auto_mode: bool = False  # each message is a whole sentence or phrase
    sync_alignment: bool = False


class _Message(BaseModel):
    text: str | None = None
    flush: bool | None = None
    voice_settings: VoiceSettings | None = None
    context_id: ContextId = None
    close_context: bool | None = None
    close_socket: bool | None = None


class _Session(SocketSession):
    def __init__(self, socket: WebSocket, service: Service, voice: str) -> None:
        super().__init__(socket, service)
        self._voice, self._parameters = voice, socket.query_params

    def error_message(self, status: int, error: Message, context: str | None) -> Message:
        """LiveKit shows `error`, and the SDK `message`."""
        return {"error": error["message"], "message": error["message"], "code": status, "contextId": context}

    @functools.cached_property
    def _query(self) -> _Query:
        return _Query.model_validate(dict(self._parameters))

    def _write(self, context: str | None, message: _Message) -> None:
        text = self.open_text(context)
        if message.text:
            options = self._query.model_copy(update={"voice_settings": message.voice_settings})
            text = text or self.begin(context, functools.partial(self._speak_text, options, context))
            # Without a space, a full stop may be that of 3.5, and the sentence would wait for the next.
            whole = self._query.auto_mode and _SENTENCE_END.search(message.text[-2:])
            text.write(f"{message.text} " if whole else message.text)
        if text and message.flush:
            text.flush()

    @abstractmethod
    async def _speak_text(self, options: _Query, context: str | None, text: LiveText) -> None: ...

    async def _send_speech(self, options: _Query, context: str | None, text: LiveText) -> None:
        how = encoding_of(options.output_format)
        fields, origin = await options.speech_fields(self.service, self._voice, timed=True), 0
        async with contextlib.aclosing(
            alignment.with_audio(spoken(text, fields, self.service), how)
        ) as messages:
            async for audio, characters in messages:
                times = _milliseconds(characters, origin) if characters else None
                await self.send(
                    {"audio": audio, "alignment": times, "normalizedAlignment": times, "contextId": context}
                )
                # Clients disagree about the clock. Pipecat and the SDK start it anew where the last alignment
                # ended. LiveKit, which alone asks for sync_alignment, runs it from the context's start.
                if characters and not options.sync_alignment:
                    origin = round(characters[-1].end * 1000)


class _OneSpeech(_Session):
    async def handle(self, raw: str) -> None:
        self._write(None, message := _Message.model_validate_json(raw))
        if message.text == "" and not message.flush:
            if text := self.open_text(None):
                text.end()
            self.close()

    async def _speak_text(self, options: _Query, context: str | None, text: LiveText) -> None:
        await self._send_speech(options, context, text)  # an error closes the socket, as the SDK needs
        await self.send({"isFinal": True})


class _ManySpeeches(_Session):
    async def handle(self, raw: str) -> None:
        message = _Message.model_validate_json(raw)
        async with self.reporting(context := message.context_id or ""):
            self._write(context, message)
        if message.close_context and (text := self.newest(context)):
            # Clients end a turn with a flush and this. Without the flush, or said again, it interrupts.
            if text.flushed and not text.ended:
                text.end()
            else:
                self.cancel(context, newest_only=True)
                await self.send({"isFinal": True, "contextId": context})
        if message.close_socket:
            self.close()

    async def _speak_text(self, options: _Query, context: str | None, text: LiveText) -> None:
        async with self.reporting(context):
            await self._send_speech(options, context, text)
        await text.skip_to_end()
        await self.send({"isFinal": True, "contextId": context})


def _milliseconds(characters: list[Character], origin: int) -> Message:
    starts = [round(each.start * 1000) for each in characters]
    return {
        "chars": [each.text for each in characters],
        "charStartTimesMs": [start - origin for start in starts],
        "charDurationsMs": [round(each.end * 1000) - at for each, at in zip(characters, starts, strict=True)],
    }


@router.websocket("/v1/text-to-speech/{voice}/stream-input")
async def stream_input(socket: WebSocket, voice: str, service: ServiceDep) -> None:
    await _OneSpeech(socket, service, voice).run()


@router.websocket("/v1/text-to-speech/{voice}/multi-stream-input")
async def multi_stream_input(socket: WebSocket, voice: str, service: ServiceDep) -> None:
    await _ManySpeeches(socket, service, voice).run()
