"""Gives every request an id, and when it ends, its place in the metrics and a line in the log."""

import datetime
import json
import logging
import logging.handlers
import time
from http import HTTPMethod

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tritone.server.gateway import exchange
from tritone.server.gateway.exchange import Exchange
from tritone.server.gateway.metrics import GatewayMetrics

_STARTS = {"http.response.start", "websocket.http.response.start", "websocket.accept"}
_BODIES = {"http.response.body", "websocket.http.response.body"}
_UPGRADED, _CALLER_LEFT = 101, 499  # the latter is nginx's
_POLLED = {"/health", "/metrics"}


class Recorder:
    def __init__(self, app: ASGIApp, metrics: GatewayMetrics, log: str) -> None:
        """`log` is a file's path, "-" for standard error, or "" for none."""
        self._app, self._metrics = app, metrics
        self._log: logging.Handler | None = None
        if log == "-":
            self._log = logging.StreamHandler()
        elif log:  # each worker opens it for itself, and again after it is rotated
            self._log = logging.handlers.WatchedFileHandler(log, encoding="utf-8", delay=True)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange.current.set(record := Exchange(Headers(scope=scope), self._metrics))
        status, first_byte, complete = _CALLER_LEFT, None, False

        async def recording_send(message: Message) -> None:
            nonlocal status, first_byte, complete
            if message["type"] in _STARTS:
                status = message.get("status", _UPGRADED)
                first_byte = time.monotonic() - record.began if 200 <= status < 300 else None
                own = exchange.ID_HEADER.encode(), record.id.encode()
                message = {**message, "headers": [*message.get("headers", ()), own]}
            elif message["type"] in _BODIES:
                complete = not message.get("more_body")
            elif message["type"] == "websocket.close" and status == _CALLER_LEFT:
                status, complete = 403, True  # no route took it
            await send(message)

        try:
            await self._app(scope, receive, recording_send)
        finally:
            if not complete:  # the status line has gone out before the outcome was known
                status = record.failure or (_UPGRADED if status == _UPGRADED else _CALLER_LEFT)
            self._record(scope, record, status, first_byte)

    def _record(self, scope: Scope, record: Exchange, status: int, first_byte: float | None) -> None:
        route = getattr(scope.get("route"), "path", "none")  # the pattern: a URL can hold text, or the key
        seconds = time.monotonic() - record.began
        self._metrics.add_request(route, status, seconds, first_byte)
        if self._log and not (route in _POLLED and status == 200):
            method = scope.get("method", "GET")
            line = {
                "time": datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds"),
                "id": record.id,
                "trace_id": record.trace_id,
                "key_name": record.key_name or None,
                "method": method if method in HTTPMethod.__members__ else "other",
                "route": route,
                "status": status,
                "seconds": round(seconds, 4),
                "first_byte_seconds": first_byte and round(first_byte, 4),
                "characters": record.characters,
                "audio_seconds": round(record.audio_seconds, 3),
            }
            self._log.handle(logging.makeLogRecord({"msg": json.dumps(line)}))
