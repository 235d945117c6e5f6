"""ElevenLabs' HTTP routes."""

import base64
import contextlib
import json
from collections.abc import AsyncGenerator
from typing import Any

from fastapi import APIRouter, Response

from tritone.server.gateway import encoding, responses
from tritone.server.gateway.elevenlabs import alignment
from tritone.server.gateway.elevenlabs.alignment import Character
from tritone.server.gateway.elevenlabs.fields import DEFAULT_FORMAT, Options, encoding_of
from tritone.server.gateway.service import Service, ServiceDep, StoreDep
from tritone_client import AsyncClient

router = APIRouter()

_SPEECH = "/v1/text-to-speech/{voice}"


class SpeechRequest(Options):
    text: str

    async def call(self, service: Service, voice: str, timed: bool) -> tuple[AsyncClient, dict[str, Any]]:
        fields, target = await self.speech_fields(service, voice, timed), service.target(self.model_id)
        return target.client, await fields.options(target)


@router.post(_SPEECH)
async def whole(
    voice: str, body: SpeechRequest, service: ServiceDep, output_format: str = DEFAULT_FORMAT
) -> Response:
    how, (client, options) = encoding_of(output_format), await body.call(service, voice, timed=False)
    return await responses.file(await client.speak(body.text, **options), how)


@router.post(f"{_SPEECH}/stream")
async def stream(
    voice: str, body: SpeechRequest, service: ServiceDep, output_format: str = DEFAULT_FORMAT
) -> Response:
    how, (client, options) = encoding_of(output_format), await body.call(service, voice, timed=False)
    return responses.audio(client.stream(body.text, **options), how)


@router.post(f"{_SPEECH}/with-timestamps")
async def whole_with_timestamps(
    voice: str, body: SpeechRequest, service: ServiceDep, output_format: str = DEFAULT_FORMAT
) -> Response:
    how, (client, options) = encoding_of(output_format), await body.call(service, voice, timed=True)
    speech = await client.speak(body.text, **options)
    characters = alignment.characters(speech.words)
    if characters and characters[-1].text == " ":
        characters.pop()
    audio = base64.b64encode(await encoding.whole(speech, how)).decode()
    return Response(_timed(audio, characters), media_type="application/json")


@router.post(f"{_SPEECH}/stream/with-timestamps")
async def stream_with_timestamps(
    voice: str, body: SpeechRequest, service: ServiceDep, output_format: str = DEFAULT_FORMAT
) -> Response:
    how, (client, options) = encoding_of(output_format), await body.call(service, voice, timed=True)

    async def lines() -> AsyncGenerator[bytes, None]:
        messages = alignment.with_audio(client.stream(body.text, **options), how, to_the_end=True)
        async with contextlib.aclosing(messages):
            async for audio, characters in messages:
                yield _timed(audio, characters) + b"\n"

    return responses.Stream(lines(), "application/json")


@router.get("/v1/voices")
@router.get("/v2/voices")
async def voices(store: StoreDep) -> dict[str, Any]:
    listed = [
        {
            "voice_id": each.name,
            "name": each.name,
            "category": "cloned" if each.kind == "stored" else "premade",
        }
        for each in await store.voices()
    ]
    return {"voices": listed, "has_more": False, "total_count": len(listed)}


def _timed(audio: str, characters: list[Character]) -> bytes:
    times = {
        "characters": [each.text for each in characters],
        "character_start_times_seconds": [round(each.start, 3) for each in characters],
        "character_end_times_seconds": [round(each.end, 3) for each in characters],
    }
    both = dict.fromkeys(("alignment", "normalized_alignment"), times if characters else None)
    return json.dumps({"audio_base64": audio, **both}).encode()
