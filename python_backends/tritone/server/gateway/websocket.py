"""Text in and audio out over one WebSocket, in vLLM-Omni's messages."""

import base64
import contextlib
import functools
from typing import Literal

from fastapi import APIRouter, WebSocket
from pydantic import BaseModel

from tritone import families
from tritone.audio.encode_stream import Kind
from tritone.families.base import Speech
from tritone.server.gateway import words
from tritone.server.gateway.fields import SpeechFields
from tritone.server.gateway.live_text import LiveText, spoken
from tritone.server.gateway.service import Service, ServiceDep
from tritone.server.gateway.socket_session import ContextId, Message, SocketSession
from tritone_client import InvalidArgument

router = APIRouter()

# vLLM-Omni's fields that would change the speech, and what takes their place.
_UNSUPPORTED = {
    "speaker": "voice",
    "speaker_embedding": "ref_audio",
    "references": "ref_audio",
    "max_new_tokens": "max_tokens",
}
_HINTS = {"ref_text", "reference_text", "non_streaming_mode"}  # a family that lacks them loses nothing


class _Config(SpeechFields):
    response_format: Kind = "wav"

    def refuse_unsupported(self, speech: Speech) -> None:
        asked = {name: value for name, value in (self.model_extra or {}).items() if value}
        if asked.get("task_type") == "VoiceDesign" and not speech.invents_voices:
            raise InvalidArgument("task_type VoiceDesign is not supported: send voice or ref_audio")
        for name in asked.keys() & _UNSUPPORTED.keys():
            raise InvalidArgument(f"{name} is not supported: send {_UNSUPPORTED[name]}")
        for family in families.speaking():
            for name in asked.keys() & _option_fields(family.speech) - _option_fields(speech) - _HINTS:
                raise InvalidArgument(f"{name} is not supported by this model, but by {family.name}")


class _Message(BaseModel):
    type: Literal[
        "session.config", "input.text", "input.flush", "input.done", "input.cancel", "session.close"
    ]
    text: str = ""
    context_id: ContextId = None


class _Session(SocketSession):
    def __init__(self, socket: WebSocket, service: Service) -> None:
        super().__init__(socket, service)
        self._config, self._config_size = _Config(), 0

    async def handle(self, raw: str) -> None:
        message = _Message.model_validate_json(raw)
        context, text = message.context_id, self.open_text(message.context_id)
        async with self.reporting(context):
            match message.type:
                case "session.config":
                    if text:
                        raise InvalidArgument(
                            "session.config can come only before the text or after input.done"
                        )
                    config = _Config.model_validate_json(raw)
                    config.refuse_unsupported(self.service.target(config.model).speech)
                    self._config, self._config_size = config, len(raw)
                case "input.text":
                    (text or self._begin(context)).write(message.text)
                case "input.flush" if text:
                    text.flush()
                case "input.done":
                    (text or self._begin(context)).end()
                case "input.cancel":
                    self.cancel(context)
                    await self._tell(context, "session.done", total_sentences=0, cancelled=True)
                case "session.close":
                    self.close()

    def error_message(self, status: int, error: Message, context: str | None) -> Message:
        return error | {"type": "error", "status": status} | _naming(context)

    def _begin(self, context: str | None) -> LiveText:
        size, self._config_size = self._config_size, 0  # later speeches share it
        return self.begin(context, functools.partial(self._speak_text, self._config, context), size)

    async def _speak_text(self, config: _Config, context: str | None, text: LiveText) -> None:
        how, started, sent, failed = config.encoding, False, 0, True
        async with (
            self.reporting(context),
            contextlib.aclosing(words.with_audio(spoken(text, config, self.service), how)) as audio,
        ):
            async for data in audio:
                if not started:
                    started, start = True, {"format": how.kind, "sample_rate": how.rate}
                    await self._tell(context, "audio.start", sentence_index=0, sentence_text="", **start)
                if not isinstance(data, bytes):
                    await self._tell(context, "audio.words", **data)
                    continue
                sent += len(data)
                if context is None:
                    await self.send(data)
                else:  # a binary frame could not say whose it is
                    await self._tell(context, "audio.chunk", audio_b64=base64.b64encode(data).decode())
            failed = False
        if started:
            await self._tell(context, "audio.done", sentence_index=0, total_bytes=sent, error=failed)
        await text.skip_to_end()
        await self._tell(context, "session.done", total_sentences=int(started))

    async def _tell(self, context: str | None, kind: str, **fields: object) -> None:
        await self.send({"type": kind, **fields, **_naming(context)})


def _naming(context: str | None) -> Message:
    return {} if context is None else {"context_id": context}


def _option_fields(speech: Speech | None) -> set[str]:
    return {name for option in (speech.options if speech else ()) for name in option.fields or [option.name]}


@router.websocket("/v1/audio/speech/stream")
async def speech_stream(socket: WebSocket, service: ServiceDep) -> None:
    await _Session(socket, service).run()
