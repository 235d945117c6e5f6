"""What is known of the request or WebSocket that is being served. None of it is the caller's text or key."""

import re
import secrets
import time
from contextvars import ContextVar

from starlette.datastructures import Headers

from tritone.server.gateway.metrics import GatewayMetrics

ID_HEADER = "x-request-id"
_ID = re.compile(r"[\w.:=+/-]{1,128}", re.ASCII)
_TRACE_HEADERS = {  # W3C's Trace Context
    "traceparent": re.compile(r"[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}"),
    "tracestate": re.compile(r"[ -~]{1,512}"),
}


class Exchange:
    def __init__(self, headers: Headers, metrics: GatewayMetrics | None) -> None:
        self._metrics, self.began = metrics, time.monotonic()
        self.id = given if _ID.fullmatch(given := headers.get(ID_HEADER, "")) else secrets.token_hex(16)
        self.trace_headers = tuple(
            (name, headers[name])
            for name, pattern in _TRACE_HEADERS.items()
            if pattern.fullmatch(headers.get(name, ""))
        )
        self.key_name = ""
        self.failure: int | None = None  # the status of the last error that was reported
        self.characters, self.audio_seconds = 0, 0.0

    @property
    def traceparent(self) -> str | None:
        return dict(self.trace_headers).get("traceparent")

    @property
    def trace_id(self) -> str | None:
        parent = self.traceparent
        return parent and parent.split("-")[1]

    def add_usage(self, characters: int, audio_seconds: float) -> None:
        self.characters += characters
        self.audio_seconds += audio_seconds
        if self._metrics:
            self._metrics.add_usage(self.key_name, characters, audio_seconds)


current = ContextVar("exchange", default=Exchange(Headers(), None))  # noqa: B039
