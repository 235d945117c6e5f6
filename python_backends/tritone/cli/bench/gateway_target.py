"""Calls to the gateway's OpenAI route, on kept connections."""

import base64
import contextlib
import json
import os
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tritone.cli.bench import framing
from tritone.cli.bench.call import Call
from tritone_client.errors import TritoneError, Unavailable

_IDLE_SECONDS = 4  # uvicorn closes a connection after 5, and a request sent just then would fail
_READ_BYTES = 2**20


@dataclass(frozen=True)
class Gateway:
    url: str
    format: str

    @contextlib.asynccontextmanager
    async def connect(self, now: Callable[[], float]) -> AsyncIterator["_Connection"]:
        async with self._session() as session:
            yield _Connection(session, self, now)

    async def voices(self) -> list[str]:
        async with (
            self._session() as session,
            _response(session.get(f"{self.url}/v1/audio/voices")) as response,
        ):
            return list((await response.json())["voices"])

    def _session(self) -> Any:
        import aiohttp

        key = os.environ.get("TRITONE_API_KEY")
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS),
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=aiohttp.ClientTimeout(),
            read_bufsize=_READ_BYTES,
        )


class _Connection:
    def __init__(self, session: Any, gateway: Gateway, now: Callable[[], float]) -> None:
        self._session, self._format, self._now = session, gateway.format, now
        self._url = f"{gateway.url}/v1/audio/speech"

    async def send(self, request: dict[str, Any], call: Call) -> None:
        counter = framing.COUNTERS[self._format]()
        async with _response(self._session.post(self._url, json=self._body(request))) as response:
            while data := await response.content.readany():
                arrival, seconds = self._now(), counter.feed(data)
                if call.silence is None and isinstance(counter, framing.Pcm):
                    call.find_audible(np.frombuffer(counter.latest, "<i2"), counter.rate, 32767)
                if seconds:
                    call.chunks.append((arrival, seconds))

    def _body(self, request: dict[str, Any]) -> dict[str, Any]:
        body = {name: value for name, value in request.items() if value not in (None, "")}
        body["input"] = body.pop("text")
        if "instruction" in body:
            body["instructions"] = body.pop("instruction")
        if isinstance(body.get("voice"), bytes):
            body["voice"] = [base64.b64encode(body["voice"]).decode()]
        return body | {"response_format": self._format, "stream": body["model"].endswith("_stream")}


@contextlib.asynccontextmanager
async def _response(request: Any) -> AsyncIterator[Any]:
    import aiohttp

    try:
        async with request as response:
            if response.status != 200:
                message = await response.text(errors="replace")
                with contextlib.suppress(ValueError, LookupError, TypeError):
                    message = json.loads(message)["error"]["message"]
                raise TritoneError(f"HTTP {response.status}: {message[:200]}")
            yield response
    except aiohttp.ClientError as error:
        raise Unavailable(str(error) or type(error).__name__) from None
