"""One process's HTTP server, for the connections that the pool sends it."""

import asyncio
import contextlib
import ctypes
import resource
import signal
import socket
import time
from collections.abc import Iterator

import uvicorn
import uvloop
from uvicorn.lifespan.off import LifespanOff
from uvicorn.protocols.http.h11_impl import H11Protocol

from tritone import families
from tritone.server.gateway import app, language
from tritone.server.gateway.channel import WorkerEnd
from tritone.server.gateway.guard import Guard
from tritone.server.gateway.recorder import Recorder
from tritone.server.gateway.service import Service
from tritone.server.gateway.settings import Settings

_LONGEST_HEAD = 256 << 10  # GET /tts_stream has its text in the URL
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


class Worker:
    """Made once, before any fork, so that workers start at once and share most of their memory."""

    def __init__(self, settings: Settings, loopback: bool) -> None:
        self._service = service = Service(settings)
        self._config = uvicorn.Config(
            Recorder(Guard(app.create(service), service, loopback), service.metrics, settings.log),
            http=H11Protocol,  # the one that limits a request's head
            h11_max_incomplete_event_size=_LONGEST_HEAD,
            lifespan="off",
            log_level="warning",
            access_log=False,  # a URL can hold a caller's text, or the key
            ws_max_size=settings.max_body_bytes,
            ws_per_message_deflate=False,
            ws_ping_timeout=settings.timeout_seconds,  # a ping waits behind the audio that is unread
        )
        self._config.load()
        if settings.workers > 1 and families.default().name in service.speaking:  # not on a small machine
            service.detects_english = language.load()
        with contextlib.suppress(ImportError):  # pcm and wav do without it
            import av  # noqa: F401

    def check_models(self) -> None:
        """For the parent, which reports a faulty file once, and hands the last good one to new workers."""
        self._service.routing.routes(report=True)

    def run(self, channel: WorkerEnd) -> None:
        async def serve() -> None:
            async with contextlib.aclosing(self._service):
                await _Server(self._config, self._service, channel).serve()

        self._service.metrics.start_worker(channel.slot)
        _raise_file_limit()
        _reuse_buffers()
        uvloop.run(serve())

    def ended(self, slot: int) -> None:
        """Called in the parent."""
        self._service.metrics.end_worker(slot)


def _raise_file_limit() -> None:
    """The usual one allows only a thousand connections."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def _reuse_buffers() -> None:
    """glibc would return each chunk's memory to the system, and fault it in again for the next."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 8 << 20)
        mallopt(_M_TRIM_THRESHOLD, 32 << 20)


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, service: Service, channel: WorkerEnd) -> None:
        super().__init__(config)
        self._service, self._channel = service, channel
        self._opening: set[asyncio.Task[None]] = set()
        self.servers, self.lifespan = [], LifespanOff(config)

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        signal.signal(signal.SIGTERM, self.handle_exit)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
        yield

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().add_reader(self._channel.fileno(), self._receive)
        await self.on_tick(0)  # sets the default headers
        self.started = True

    async def on_tick(self, counter: int) -> bool:
        self._channel.report(len(self.server_state.connections) + len(self._opening))
        return await super().on_tick(counter) or not self._channel.open

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn waits for HTTP requests, but would close a WebSocket in the middle of its speech."""
        self._service.stopping = True
        deadline = time.monotonic() + self._service.settings.drain_seconds
        while self._service.speaking_sockets and time.monotonic() < deadline:
            await asyncio.sleep(0.05)
        self._channel.refuse_more()
        self._receive()
        asyncio.get_running_loop().remove_reader(self._channel.fileno())
        self._channel.close()
        await asyncio.gather(*self._opening)
        self.config.timeout_graceful_shutdown = max(1, round(deadline - time.monotonic()))
        await super().shutdown(sockets)

    def _receive(self) -> None:
        for connection in self._channel.receive():
            self._opening.add(task := asyncio.create_task(self._open(connection)))
            task.add_done_callback(self._opening.discard)
        if not self._channel.open:
            asyncio.get_running_loop().remove_reader(self._channel.fileno())

    async def _open(self, connection: socket.socket) -> None:
        try:
            # Nagle's algorithm would hold the first audio until the headers are acknowledged, 40 ms later.
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            await asyncio.get_running_loop().connect_accepted_socket(
                lambda: H11Protocol(self.config, self.server_state, {}), connection
            )
        except OSError:  # the caller has left
            connection.close()
