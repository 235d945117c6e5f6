"""vLLM-Omni's routes for stored voices, and the languages that the page offers beside them."""

import time
from typing import Annotated, Any

from fastapi import APIRouter, File, Form, Request, UploadFile

from tritone.server.gateway import access
from tritone.server.gateway.service import ServiceDep, StoreDep
from tritone_client import CloningOptions

router = APIRouter(prefix="/v1")


@router.get("/audio/voices")
async def voices(store: StoreDep) -> dict[str, list[str]]:
    return {"voices": await store.names()}


@router.get("/audio/languages")
async def languages(store: StoreDep) -> dict[str, list[str]]:
    return {"languages": await store.languages()}


@router.post("/audio/voices")
async def add_voice(
    request: Request,
    service: ServiceDep,
    store: StoreDep,
    name: Annotated[str, Form()],
    audio_sample: Annotated[list[UploadFile], File()],
    replace: Annotated[bool, Form()] = False,
    keep_audio: Annotated[bool, Form()] = True,
    enhance_speech: Annotated[bool, Form()] = False,
    ref_text: Annotated[str, Form()] = "",
    model: Annotated[str, Form()] = "",
) -> dict[str, Any]:
    access.check_store(request, service.settings)
    store = service.store(model) if model else store
    files = [await sample.read() for sample in audio_sample]
    options: CloningOptions = {"trim_silence": enhance_speech, "level_loudness": enhance_speech}
    if ref_text and any(option.name == "reference_text" for option in store.speech.options):
        options["reference_text"] = ref_text
    await store.client.add_voice(
        name, files, replace=replace, keep_audio=keep_audio, model=f"{store.family}_voices", **options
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
async def remove_voice(request: Request, service: ServiceDep, store: StoreDep, name: str) -> dict[str, Any]:
    access.check_store(request, service.settings)
    await store.client.remove_voice(name, model=f"{store.family}_voices")
    service.store_changed()
    return {"id": name, "object": "audio.voice", "deleted": True}
