"""The gateway on a port."""

import asyncio
import contextlib
import socket
import time
from collections.abc import Callable

import uvicorn

from tritone.core.errors import UnavailableError
from tritone.server.gateway import access, app
from tritone.server.gateway.guard import Guard
from tritone.server.gateway.service import Service
from tritone.server.gateway.settings import Settings
from tritone_client import AsyncClient

_LONGEST_HEAD = 256 << 10  # GET /tts_stream has its text in the URL


def listen(host: str, port: int) -> socket.socket:
    """Port 0 takes a free port."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise UnavailableError(f"cannot listen on port {port} of {host}: {error}") from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run(listener: socket.socket, settings: Settings, keep_going: Callable[[], bool] = lambda: True) -> None:
    """Serve until SIGTERM or Ctrl-C comes or `keep_going` says no. Then finish what is being spoken."""

    async def serve() -> None:
        async with AsyncClient(settings.url, prefix=settings.prefix) as client:
            service = Service(client, settings)
            config = uvicorn.Config(
                Guard(app.create(service), service, access.is_loopback(listener.getsockname()[0])),
                http="h11",  # the one that limits a request's head
                h11_max_incomplete_event_size=_LONGEST_HEAD,
                lifespan="off",
                log_level="warning",
                access_log=False,  # a URL can hold a caller's text, or the key
                ws_max_size=settings.max_body_bytes,
                ws_per_message_deflate=False,
                ws_ping_timeout=settings.timeout_seconds,  # a ping waits behind the audio that is unread
            )
            await _Server(config, service, keep_going).serve([listener])

    with contextlib.suppress(KeyboardInterrupt):  # uvicorn raises the signal again when it has stopped
        asyncio.run(serve())


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, service: Service, keep_going: Callable[[], bool]) -> None:
        super().__init__(config)
        self._service, self._keep_going = service, keep_going

    async def on_tick(self, counter: int) -> bool:
        return await super().on_tick(counter) or not self._keep_going()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn waits for HTTP requests, but would close a WebSocket in the middle of its speech."""
        self._service.stopping = True
        deadline = time.monotonic() + self._service.settings.drain_seconds
        while self._service.speaking_sockets and time.monotonic() < deadline and not self.force_exit:
            await asyncio.sleep(0.05)
        self.config.timeout_graceful_shutdown = max(1, round(deadline - time.monotonic()))
        await super().shutdown(sockets)
