"""The gateway on a port."""

import selectors
import signal
import socket
import time
from collections.abc import Callable
from typing import Self

from tritone.core.errors import UnavailableError
from tritone.server.gateway import access
from tritone.server.gateway.pool import Pool
from tritone.server.gateway.settings import Settings
from tritone.server.gateway.worker import Worker

_BACKLOG = 4096
_TICK_SECONDS = 0.05
_EXIT_SECONDS = 10  # for a worker to end, after the drain


def listen(host: str, port: int) -> socket.socket:
    """Port 0 takes a free port."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except (OSError, OverflowError) as error:
        raise UnavailableError(f"cannot listen on port {port} of {host}: {error}") from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run(listener: socket.socket, settings: Settings, keep_going: Callable[[], bool] = lambda: True) -> None:
    """Serve until SIGTERM or Ctrl-C comes or `keep_going` says no. Then finish what is being spoken.

    A second Ctrl-C stops at once. Workers are forked, so this process must not have used gRPC.
    """
    signals: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: signals.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        worker = Worker(settings, access.is_loopback(listener.getsockname()[0]))
        with Pool(worker.run, settings.workers, worker.ended) as pool, _Acceptor(listener, pool) as acceptor:
            while not signals and keep_going():
                worker.check_models()
                acceptor.step()
            pool.drain()
            deadline = time.monotonic() + settings.drain_seconds + _EXIT_SECONDS
            while pool.running and time.monotonic() < deadline and signal.SIGINT not in signals[1:]:
                if pool.accepting:  # they answer 503 while their WebSockets finish
                    acceptor.step()
                else:
                    listener.close()
                    time.sleep(_TICK_SECONDS)
                    pool.update()
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


class _Acceptor:
    """Takes connections from the listener, no faster than the workers take them."""

    def __init__(self, listener: socket.socket, pool: Pool) -> None:
        self._listener, self._pool = listener, pool
        self._waiting: socket.socket | None = None
        self._selector = selectors.PollSelector()
        self._selector.register(listener, selectors.EVENT_READ)
        listener.setblocking(False)

    def step(self) -> None:
        if self._waiting:
            time.sleep(_TICK_SECONDS / 10)
        elif self._selector.select(_TICK_SECONDS):
            try:
                self._waiting = self._listener.accept()[0]
            except OSError:  # the caller has left, or the system is out of files
                time.sleep(_TICK_SECONDS / 10)
        self._pool.update()
        if self._waiting and self._pool.assign(self._waiting):
            self._waiting.close()
            self._waiting = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._waiting:
            self._waiting.close()
