"""Streamed responses. The status line waits for the first audio, so that it can report a bad request."""

import base64
import contextlib
import json
import logging
from collections.abc import AsyncGenerator
from typing import Any

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from tritone.audio.encode_stream import Encoding
from tritone.server.gateway import encoding, errors, exchange, words
from tritone_client import Audio, TritoneError

_TOKENS_PER_SECOND = 22050 / 1024


class Stream(Response):
    """A failure after the first piece drops the connection, which no client takes for the end."""

    def __init__(self, pieces: AsyncGenerator[bytes, None], media_type: str, opening: bytes = b"") -> None:
        self._pieces, self._opening = pieces, opening
        self.media_type, self.status_code, self.background = media_type, 200, None
        self.init_headers({"Cache-Control": "no-store", "X-Accel-Buffering": "no"})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with contextlib.aclosing(self._pieces) as pieces:
            first = self._opening + await anext(pieces, b"")
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            await send({"type": "http.response.body", "body": first, "more_body": True})
            try:
                async for piece in pieces:
                    await send({"type": "http.response.body", "body": piece, "more_body": True})
            except TritoneError as error:
                _, body = errors.describe(error)
                logging.getLogger("uvicorn.error").error(
                    "A stream failed, in the request %s: %s", exchange.current.get().id, error
                )
                if self.media_type == "text/event-stream":
                    event = _event(type="error", error=body)
                    await send({"type": "http.response.body", "body": event, "more_body": True})
                return
        await send({"type": "http.response.body", "body": b""})


def audio(chunks: AsyncGenerator[Audio, None], how: Encoding, opening: bytes = b"") -> Response:
    return Stream(
        encoding.streamed(chunks, how), encoding.MEDIA_TYPES["wav" if opening else how.kind], opening
    )


async def file(speech: Audio, how: Encoding) -> Response:
    return Response(await encoding.whole(speech, how), media_type=encoding.MEDIA_TYPES[how.kind])


async def collected(chunks: AsyncGenerator[Audio, None], how: Encoding) -> Response:
    """A whole file, encoded while it is spoken, from a text as long as a stream takes."""
    data = b"".join([piece async for piece in encoding.streamed(chunks, how, at_end=True)])
    return Response(data, media_type=encoding.MEDIA_TYPES[how.kind])


def events(chunks: AsyncGenerator[Audio, None], how: Encoding, characters: int) -> Response:
    seconds = 0.0

    async def counted() -> AsyncGenerator[Audio, None]:
        nonlocal seconds
        async with contextlib.aclosing(chunks):
            async for chunk in chunks:
                seconds += chunk.seconds
                yield chunk

    async def deltas() -> AsyncGenerator[bytes, None]:
        async with contextlib.aclosing(words.with_audio(counted(), how)) as pieces:
            async for piece in pieces:
                if isinstance(piece, bytes):
                    yield _event(type="speech.audio.delta", audio=base64.b64encode(piece).decode())
                else:
                    yield _event(type="speech.audio.words", **piece)
        tokens = round(seconds * _TOKENS_PER_SECOND)
        usage = {"input_tokens": characters, "output_tokens": tokens, "total_tokens": characters + tokens}
        yield _event(type="speech.audio.done", usage=usage)

    return Stream(deltas(), "text/event-stream")


def _event(**fields: Any) -> bytes:
    return f"data: {json.dumps(fields)}\n\n".encode()
