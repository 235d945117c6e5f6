"""OpenAI's routes for speech, transcription and models."""

from typing import Annotated, Any, Literal, cast

from fastapi import APIRouter, Form, Response, UploadFile
from fastapi.responses import JSONResponse, PlainTextResponse
from pydantic import BaseModel

from tritone import families
from tritone.core.errors import quoted
from tritone.server.gateway import language, responses
from tritone.server.gateway.fields import SpeechFields
from tritone.server.gateway.service import Service, ServiceDep
from tritone_client import InvalidArgument, MimoOptions, NotFound

router = APIRouter(prefix="/v1")


class SpeechRequest(SpeechFields):
    input: str
    stream_format: Literal["audio", "sse"] | None = None
    stream: bool | None = None


class TranscriptionRequest(BaseModel):
    file: UploadFile
    model: str | None = None
    response_format: Literal["json", "text"] = "json"
    stream: bool = False
    language: str | None = None
    temperature: float | None = None
    seed: int | None = None
    max_tokens: int | None = None


@router.post("/audio/speech")
async def speech(body: SpeechRequest, service: ServiceDep) -> Response:
    target = service.target(body.model)
    options = await body.options(target)
    detects = service.detects_english and options["model"] == families.default().name
    if detects and body.language == "auto" and language.is_short_english(body.input):
        options["language"] = "en"
    if body.stream_format == "sse":
        if body.stream is False:
            raise InvalidArgument("stream_format sse cannot go with stream false")
        return responses.events(target.client.stream(body.input, **options), body.encoding, len(body.input))
    if body.word_timestamps:
        raise InvalidArgument("word_timestamps needs stream_format sse: an audio file has no place for them")
    from_auralis = isinstance(body.voice, list) and not body.stream_format  # its callers expect a whole file
    if body.stream is False or (body.stream is None and from_auralis):
        return await responses.file(await target.client.speak(body.input, **options), body.encoding)
    if body.response_format == "flac" and not body.stream:  # libsndfile cannot read FLAC of unknown length
        return await responses.collected(target.client.stream(body.input, **options), body.encoding)
    return responses.audio(target.client.stream(body.input, **options), body.encoding)


@router.post("/audio/transcriptions")
async def transcription(form: Annotated[TranscriptionRequest, Form()], service: ServiceDep) -> Response:
    target = service.target_with("transcription", "transcription", form.model)
    if form.stream:
        raise InvalidArgument("a transcription comes whole: leave stream out")
    options = form.model_dump(include={"language", "temperature", "seed", "max_tokens"})
    reply = await target.client.transcribe(
        await form.file.read(), model=target.family, **cast(MimoOptions, options)
    )
    headers = {"X-Truncated": "true"} if reply.truncated else {}
    if form.response_format == "text":
        return PlainTextResponse(reply.text, headers=headers)
    return JSONResponse({"text": reply.text}, headers=headers)


@router.get("/models")
async def models(service: ServiceDep) -> dict[str, Any]:
    return {"object": "list", "data": list(_models(service).values())}


@router.get("/models/{name:path}")
async def model(name: str, service: ServiceDep) -> dict[str, Any]:
    if any(family.name == name for family in families.speaking()):
        service.require(name, f"the model {name}")
    if name not in (served := _models(service)):
        raise NotFound(f"model {quoted(name)} does not exist; there are {', '.join(served)}")
    return served[name]


def _models(service: Service) -> dict[str, dict[str, Any]]:
    names = [name for family, speech in service.speaking.items() for name in (family, *speech.aliases)]
    names += service.routing.routes()
    return {name: {"id": name, "object": "model", "created": 0, "owned_by": "tritone"} for name in names}
