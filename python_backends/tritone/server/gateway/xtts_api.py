"""The routes of xtts-api-server, which SillyTavern calls. Here `speaker_wav` is only ever a name."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from tritone.audio.encode_stream import Encoding
from tritone.server.gateway import responses
from tritone.server.gateway.fields import CoquiSampling
from tritone.server.gateway.service import StoreDep
from tritone.server.gateway.target import Target
from tritone_client import SpeechOptions

router = APIRouter()


class SpeechRequest(CoquiSampling):
    text: str
    speaker_wav: str

    async def options(self, store: Target) -> SpeechOptions:
        """That server's `ada.wav` is imported as `ada`."""
        options, name = self.sampling(), self.speaker_wav
        if self.speed == 1:  # which a family without speeds can do too
            del options["speed"]
        exact = not name.endswith(".wav") or name in await store.names()
        options["voice"] = name if exact else name.removesuffix(".wav")
        return options


@router.post("/tts_to_audio")
@router.post("/tts_to_audio/")
async def tts_to_audio(body: SpeechRequest, store: StoreDep) -> Response:
    audio = await store.client.speak(body.text, model=store.family, **await body.options(store))
    return await responses.file(audio, Encoding("wav"))


@router.get("/tts_stream")
@router.get("/tts_stream/")
async def tts_stream(query: Annotated[SpeechRequest, Query()], store: StoreDep) -> Response:
    return responses.audio(
        store.client.stream(query.text, model=store.family, **await query.options(store)),
        Encoding("wav"),
    )


@router.get("/speakers")
async def speakers(store: StoreDep) -> list[dict[str, str]]:
    return [{"name": name, "voice_id": name, "preview_url": ""} for name in await store.names()]


@router.get("/speakers_list")
async def speakers_list(store: StoreDep) -> list[str]:
    return await store.names()
