"""vLLM-Omni's routes for stored voices."""

import time
from typing import Annotated, Any

from fastapi import APIRouter, File, Form, Request, UploadFile

from tritone.server.gateway import access
from tritone.server.gateway.service import ServiceDep

router = APIRouter(prefix="/v1")


@router.get("/audio/voices")
async def voices(service: ServiceDep) -> dict[str, list[str]]:
    return {"voices": await service.names()}


@router.post("/audio/voices")
async def add_voice(
    request: Request,
    service: ServiceDep,
    name: Annotated[str, Form()],
    audio_sample: Annotated[list[UploadFile], File()],
    replace: Annotated[bool, Form()] = False,
    enhance_speech: Annotated[bool, Form()] = False,
) -> dict[str, Any]:
    access.check_store(request, service.settings)
    files = [await sample.read() for sample in audio_sample]
    await service.client.add_voice(
        name,
        files,
        replace=replace,
        model=f"{service.store}_voices",
        trim_silence=enhance_speech,
        level_loudness=enhance_speech,
    )
    service.store_changed()
    return {
        "id": name,
        "name": name,
        "object": "audio.voice",
        "type": "audio_sample",
        "created_at": int(time.time()),
    }


@router.delete("/audio/voices/{name}")
async def remove_voice(request: Request, service: ServiceDep, name: str) -> dict[str, Any]:
    access.check_store(request, service.settings)
    await service.client.remove_voice(name, model=f"{service.store}_voices")
    service.store_changed()
    return {"id": name, "object": "audio.voice", "deleted": True}
