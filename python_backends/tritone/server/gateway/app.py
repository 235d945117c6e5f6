"""The routes, put together."""

from fastapi import FastAPI, Request, Response

from tritone import families
from tritone.server.gateway import (
    access,
    coqui_api,
    errors,
    metrics,
    openai_api,
    page,
    voices_api,
    websocket,
    xtts_api,
)
from tritone.server.gateway.elevenlabs import http_api, socket_api
from tritone.server.gateway.health import Health
from tritone.server.gateway.service import Service, ServiceDep
from tritone_client import NotFound


def create(service: Service) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)  # FastAPI's own pages load scripts from elsewhere
    app.state.service = service
    if service.speaking:
        for module in (openai_api, websocket, http_api, socket_api):
            app.include_router(module.router)
    if any(speech.voice_store for speech in service.speaking.values()):
        for module in (voices_api, coqui_api, xtts_api, page):
            app.include_router(module.router)
    else:
        app.router.default = _no_speech
    app.get("/health")(Health(service).answer)
    app.get("/metrics")(_metrics)
    for kind in (*errors.EXPECTED, Exception):
        app.add_exception_handler(kind, _failure)
    return app


async def _metrics(request: Request, service: ServiceDep) -> Response:
    key = access.check_key(request, service.settings)
    only = None if key is None or key.all_metrics else key.name
    return Response(service.metrics.text(only), media_type=metrics.MEDIA_TYPE)


async def _no_speech(*_: object) -> None:
    raise NotFound(
        f"this server has no such route; most routes need {families.default().name} in its --families"
    )


async def _failure(request: Request, error: Exception) -> Response:
    return errors.response(error)
