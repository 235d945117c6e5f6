"""The routes, put together."""

import asyncio
import contextlib

from fastapi import FastAPI, Request, Response

from tritone import families
from tritone.server.gateway import coqui_api, errors, openai_api, page, voices_api, websocket, xtts_api
from tritone.server.gateway.service import Service, ServiceDep
from tritone_client import AsyncClient, NotFound, Unavailable

_HEALTH_SECONDS = 5


def create(service: Service) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)  # FastAPI's own pages load scripts from elsewhere
    app.state.service = service
    if service.speaking:
        for module in (openai_api, websocket):
            app.include_router(module.router)
    if any(speech.voice_store for speech in service.speaking.values()):
        for module in (voices_api, coqui_api, xtts_api, page):
            app.include_router(module.router)
    else:
        app.router.default = _no_speech
    app.get("/health")(_health)
    for kind in (*errors.EXPECTED, Exception):
        app.add_exception_handler(kind, _failure)
    return app


async def _health(service: ServiceDep) -> dict[str, str]:
    for family, prefix in service.served():
        if not await _ready(service.client_for(prefix), model := f"{family.name}_stream"):
            raise Unavailable(f"Triton cannot be reached, or its model {prefix}{model} is not ready")
    return {"status": "ready"}


async def _ready(client: AsyncClient, model: str) -> bool:
    with contextlib.suppress(TimeoutError):
        return await asyncio.wait_for(client.ready(model), _HEALTH_SECONDS)
    return False


async def _no_speech(*_: object) -> None:
    raise NotFound(
        f"this server has no such route; most routes need {families.default().name} in its --families"
    )


async def _failure(request: Request, error: Exception) -> Response:
    return errors.response(error)
