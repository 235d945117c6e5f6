"""The gateway's client of Triton. It passes each caller's trace on, and counts what the caller uses."""

import contextlib
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Callable, Iterable
from typing import Any

from tritonclient.grpc import InferResult

from tritone.core.health import CHECK
from tritone.server.gateway import exchange
from tritone_client import AsyncClient, Audio, InvalidArgument


class GatewayClient(AsyncClient):
    def __init__(self, url: str, *, prefix: str) -> None:
        super().__init__(url, prefix=prefix)
        for name in ("ModelInfer", "ModelStreamInfer"):  # an interceptor would cost time for each chunk
            setattr(self._stub, name, _with_trace(getattr(self._stub, name)))

    async def speak(self, text: str, **options: Any) -> Audio:
        audio = await super().speak(text, **options)
        exchange.current.get().add_usage(len(text), audio.seconds)
        return audio

    async def stream(
        self, text: str | Iterable[str] | AsyncIterable[str], **options: Any
    ) -> AsyncGenerator[Audio, None]:
        """Characters count with the audio that follows them, so a text that is refused counts for nothing."""
        caller, characters = exchange.current.get(), len(text) if isinstance(text, str) else 0

        async def counted(pieces: AsyncIterable[str]) -> AsyncIterator[str]:
            nonlocal characters
            async for piece in pieces:
                characters += len(piece)
                yield piece

        given = counted(text) if isinstance(text, AsyncIterable) else text
        async with contextlib.aclosing(super().stream(given, **options)) as chunks:
            async for chunk in chunks:
                caller.add_usage(characters, chunk.seconds)
                characters = 0
                yield chunk
        caller.add_usage(characters, 0)

    async def languages(self, model: str) -> list[str]:
        """The codes that a family's text stage takes."""

        def read(response: Any) -> list[str]:
            return [code.decode() for code in InferResult(response).as_numpy("languages")]

        return await self._call(model, {"text": "", "describe": True}, read)

    async def check_health(self, model: str, others: Iterable[str]) -> None:
        """Raises an error unless this streaming model, its stages and the `others` are all at work."""
        request = (await self._find([model])).request({"text": ""})
        request.parameters[CHECK].string_param = " ".join(self._prefix + name for name in others)
        with contextlib.suppress(InvalidArgument):  # an export of an earlier release sees only an empty text
            async for _ in self._read(request, lambda response: response, 0):
                pass


def _with_trace(call: Callable[..., Any]) -> Callable[..., Any]:
    """Triton drops some `traceparent` headers, so the requests also have it as a parameter."""

    def traced(sent: Any, **options: Any) -> Any:
        caller = exchange.current.get()
        if parent := caller.traceparent:
            sent = _under(parent, sent)
        return call(sent, metadata=caller.trace_headers, **options)

    return traced


def _under(parent: str, sent: Any) -> Any:
    """`sent` is a request, or a stream's requests."""
    if isinstance(sent, AsyncIterable):
        return (_under(parent, request) async for request in sent)
    if isinstance(sent, list):
        return [_under(parent, request) for request in sent]
    sent.parameters["traceparent"].string_param = parent
    return sent
