"""What every request passes through: access, the limits of its key and its body, and cancellation."""

import asyncio
from collections.abc import Awaitable

from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tritone.server.gateway import access, errors, exchange, json_limit, page
from tritone.server.gateway.service import Service
from tritone_client import Busy, TooLarge, Unavailable

_OPEN = {"/health", *page.FILES}
_UNLIMITED = {"/metrics", *_OPEN}
_ENDINGS = {"http.response.body", "websocket.close"}
_PIECE_BYTES = 1 << 20


class Guard:
    def __init__(self, app: ASGIApp, service: Service, loopback: bool) -> None:
        self._app, self._service, self._settings, self._loopback = app, service, service.settings, loopback
        self._cors = CORSMiddleware(
            self._admit,
            allow_origins=["*"],
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=[exchange.ID_HEADER],
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection = HTTPConnection(scope)
        try:
            if not self._settings.keys and scope["path"] != "/health":
                access.check_origin(connection, self._settings, self._loopback)
        except HTTPException as error:
            await errors.response(error)(scope, receive, send)
        else:
            await self._cors(scope, receive, send)

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        metrics, limited = self._service.metrics, scope["path"] not in _UNLIMITED
        try:
            key = None if scope["path"] in _OPEN else access.check_key(HTTPConnection(scope), self._settings)
            name, limit = (key.name, key.max_requests) if key else ("", None)
            exchange.current.get().key_name = name
            if limited and not metrics.try_open(name, limit):
                raise Busy(f"the key {name} has its limit of {limit:,} open requests; try again soon")
        except errors.EXPECTED as error:
            return await errors.response(error)(scope, receive, send)

        async def send_and_close(message: Message) -> None:
            """The place is free before the caller has its answer, and so before it can send the next."""
            nonlocal limited
            if limited and message["type"] in _ENDINGS and not message.get("more_body"):
                limited = False
                metrics.close(name)
            await send(message)

        try:
            await self._serve(scope, receive, send_and_close)
        finally:
            if limited:
                metrics.close(name)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            if self._service.stopping:
                raise Unavailable("the server is stopping")
            body = await self._body(Request(scope, receive)) if scope["type"] == "http" else None
        except errors.EXPECTED as error:
            return await errors.response(error)(scope, receive, send)
        except ClientDisconnect:
            return None
        if body is None:
            return await self._app(scope, receive, send)
        await self._answer(scope, body, receive, send)

    async def _body(self, request: Request) -> bytes:
        limit, body = self._settings.max_body_bytes, bytearray()
        too_large = TooLarge(f"the request is over the limit of {limit:,} bytes")
        if int(request.headers.get("content-length", 0)) > limit:
            raise too_large
        try:
            async with asyncio.timeout(self._settings.timeout_seconds):
                async for part in request.stream():
                    body += part
                    if len(body) > limit:
                        raise too_large
        except TimeoutError:
            raise HTTPException(
                408, "the request's body did not come in time", {"Connection": "close"}
            ) from None
        whole = bytes(body)
        if not request.headers.get("content-type", "").lower().startswith("multipart/"):
            json_limit.check(whole)
        return whole

    async def _answer(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        timed_out, answered, start = asyncio.Event(), False, 0

        async def replay() -> Message:
            """In pieces, between which other requests go on, since a form can be slow to parse."""
            nonlocal start
            if start > len(body):
                await asyncio.Future()  # until it is cancelled
            elif start:
                await asyncio.sleep(0)
            piece, start = body[start : start + _PIECE_BYTES], start + _PIECE_BYTES
            return {"type": "http.request", "body": piece, "more_body": start <= len(body)}

        async def send_with_timeout(message: Message) -> None:
            nonlocal answered
            timer = asyncio.get_running_loop().call_later(self._settings.timeout_seconds, timed_out.set)
            try:
                await send(message)
            finally:
                timer.cancel()
            answered = message["type"] == "http.response.body" and not message.get("more_body")

        async def disconnected() -> None:
            await receive()  # after the body only a disconnect can come, which a whole answer also causes
            if answered:
                await timed_out.wait()

        await first_of(self._app(scope, replay, send_with_timeout), disconnected(), timed_out.wait())


async def first_of(*jobs: Awaitable[object]) -> None:
    """Run until one ends. The others are cancelled just once, so that they can still wind up their calls."""
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for task in done:
        task.result()
