"""The routes of Coqui's streaming server."""

import base64
import contextlib
from typing import Annotated

import numpy as np
import pydantic_core
from fastapi import APIRouter, Response, UploadFile
from pydantic import Field

from tritone.audio.encode_stream import Encoding, wav_header
from tritone.server.gateway import encoding, responses
from tritone.server.gateway.fields import CoquiSampling
from tritone.server.gateway.service import LatentsDep, StoreDep
from tritone.text.languages import LIMITS
from tritone_client import InvalidArgument, NotFound, Voice

router = APIRouter()

_Numbers = Annotated[list[float], Field(min_length=1, max_length=8192, fail_fast=True)]


class SpeechRequest(CoquiSampling):
    text: str
    gpt_cond_latent: Annotated[list[_Numbers], Field(min_length=1, max_length=1024, fail_fast=True)]
    speaker_embedding: _Numbers
    add_wav_header: bool = True

    @property
    def voice(self) -> Voice:
        if len(set(map(len, self.gpt_cond_latent))) > 1:
            raise InvalidArgument("the rows of gpt_cond_latent must have one length")
        with np.errstate(over="ignore"):  # Triton refuses the infinities
            return Voice(
                np.array(self.gpt_cond_latent, np.float32), np.array(self.speaker_embedding, np.float32)
            )


@router.post("/clone_speaker")
async def clone_speaker(wav_file: UploadFile, store: LatentsDep) -> Response:
    return Response(_json(await store.clone(await wav_file.read())), media_type="application/json")


@router.post("/tts_stream")
async def tts_stream(body: SpeechRequest, store: LatentsDep) -> Response:
    how, options = Encoding("pcm"), body.sampling()
    options["voice"] = body.voice
    header = wav_header(how.rate, 0) if body.add_wav_header else b""
    return responses.audio(store.client.stream(body.text, model=store.family, **options), how, header)


@router.post("/tts")
async def tts(body: SpeechRequest, store: LatentsDep) -> Response:
    options = body.sampling()
    options["voice"] = body.voice
    wav = await encoding.whole(
        await store.client.speak(body.text, model=store.family, **options), Encoding("wav")
    )
    return Response(b'"%b"' % base64.b64encode(wav), media_type="application/json")


@router.get("/studio_speakers")
async def studio_speakers(store: LatentsDep) -> Response:
    """Tens of megabytes, so they are written a voice at a time, between other requests' work."""
    entries = []
    for name in await store.names():
        with contextlib.suppress(NotFound):  # removed meanwhile
            entries.append(pydantic_core.to_json(name) + b":" + _json(await store.clone(name)))
    return Response(b"{%b}" % b",".join(entries), media_type="application/json")


@router.get("/languages")
async def languages(store: StoreDep) -> list[str]:
    return ["zh-cn" if code == "zh" else code for code in store.speech.languages or LIMITS]


def _json(voice: Voice) -> bytes:
    names = ("gpt_cond_latent", "speaker_embedding")
    return pydantic_core.to_json({name: getattr(voice, name).tolist() for name in names})
