"""The asyncio client."""

import contextlib
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Iterable, Mapping, Sequence
from typing import Any, Self, TypeVar, Unpack

import grpc
from tritonclient.grpc import service_pb2_grpc

from tritone_client import _live, _mimo, _protocol
from tritone_client.types import (
    Audio,
    BriefingOptions,
    CloningOptions,
    MimoOptions,
    Recording,
    Reply,
    SpeechOptions,
    Summary,
    SummaryOptions,
    Turn,
    Voice,
    VoiceInfo,
)

_T = TypeVar("_T")


class AsyncClient:
    """`Client` for asyncio. Make it inside the event loop. Cancelling a task cancels its request."""

    def __init__(
        self, url: str = _protocol.DEFAULT_URL, *, timeout: float | None = None, prefix: str = ""
    ) -> None:
        self._channel = grpc.aio.insecure_channel(url, _protocol.CHANNEL_OPTIONS)
        self._stub = service_pb2_grpc.GRPCInferenceServiceStub(self._channel)
        self._timeout, self._prefix = timeout, prefix

    async def speak(self, text: str, *, model: str = "xtts", **options: Unpack[SpeechOptions]) -> Audio:
        return await self._call(_mimo.whole(model), {"text": text, **options}, _protocol.audio)

    async def stream(
        self,
        text: str | Iterable[str] | AsyncIterable[str],
        *,
        model: str | None = None,
        **options: Unpack[SpeechOptions],
    ) -> AsyncGenerator[Audio, None]:
        _mimo.check_text(model, text)
        if (
            not isinstance(text, str)
            or model == _live.MODEL
            or (model is None and await self._in_turns(text))
        ):
            chunks = _live.stream_async(
                self._stub, self._prefix + (model or _live.MODEL), text, options, self._timeout
            )
            async with contextlib.aclosing(chunks):
                async for audio in chunks:
                    yield audio
            return
        model = _mimo.streaming(model or "xtts_stream")
        chunks = self._stream(model, {"text": text, **options}, _protocol.audio)
        async with contextlib.aclosing(chunks):
            async for audio in chunks:
                yield audio

    async def transcribe(
        self, recording: Recording, *, model: str = "mimo", **options: Unpack[MimoOptions]
    ) -> Reply:
        return await self._reply(model, {"task": "transcribe", "input_audio": recording, **options})

    async def ask(
        self, turn: Turn, *, history: Sequence[Turn] = (), model: str = "mimo", **options: Unpack[MimoOptions]
    ) -> Reply:
        return await self._reply(model, {**_mimo.conversation("ask", turn, history), **options})

    def converse(
        self, turn: Turn, *, history: Sequence[Turn] = (), model: str = "mimo", **options: Unpack[MimoOptions]
    ) -> AsyncGenerator[Reply, None]:
        values = {**_mimo.conversation("converse", turn, history), **options}
        return self._stream(_mimo.streaming(model), values, _protocol.reply)

    async def summarize(
        self, text: str, *, model: str = "bart", **options: Unpack[SummaryOptions]
    ) -> Summary:
        return await self._call(model, {"text": text, **options}, _protocol.summary)

    def stream_summary(
        self, text: str, *, model: str = "bart_stream", **options: Unpack[SummaryOptions]
    ) -> AsyncGenerator[Summary, None]:
        return self._stream(model, {"text": text, **options}, _protocol.summary)

    def brief(
        self, text: str, *, model: str = "briefing", **options: Unpack[BriefingOptions]
    ) -> AsyncGenerator[tuple[Audio, Summary], None]:
        return self._stream(model, {"text": text, **options}, _protocol.briefing)

    async def clone(
        self,
        recordings: str | Recording | Sequence[Recording],
        *,
        model: str = "xtts_conditioning",
        **options: Unpack[CloningOptions],
    ) -> Voice:
        return await self._call(model, {"voice": recordings, **options}, _protocol.voice)

    async def add_voice(
        self,
        name: str,
        voice: str | Voice | Recording | Sequence[Recording],
        *,
        replace: bool = False,
        **options: Unpack[CloningOptions],
    ) -> None:
        await self._store(action="add", name=name, voice=voice, replace=replace, **options)

    async def voices(self) -> list[VoiceInfo]:
        return await self._store(action="list")

    async def remove_voice(self, name: str) -> None:
        await self._store(action="remove", name=name)

    async def ready(self, model: str = "xtts") -> bool:
        request = _protocol.readiness(self._prefix + model)
        try:
            return bool((await self._stub.ModelReady(request, timeout=self._timeout)).ready)
        except grpc.RpcError:
            return False

    async def close(self) -> None:
        await self._channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _call(self, model: str, values: Mapping[str, object], read: Callable[[Any], _T]) -> _T:
        request = _protocol.request(self._prefix + model, values)
        with _protocol.translated_errors():
            return read(await self._stub.ModelInfer(request, timeout=self._timeout))

    async def _stream(
        self, model: str, values: Mapping[str, object], read: Callable[[Any], _T]
    ) -> AsyncGenerator[_T, None]:
        request = _protocol.request(self._prefix + model, values)
        call = self._stub.ModelStreamInfer([request], timeout=self._timeout)
        last = False
        try:
            with _protocol.translated_errors():
                async for message in call:
                    if message.error_message:
                        await call.code()  # let the stream end by itself, rather than cancel it as it does
                    response = _protocol.streamed(message)
                    last = _protocol.is_final(response)
                    yield read(response)
        finally:
            call.cancel()
        if not last:
            raise _protocol.cut_short()

    async def _reply(self, model: str, values: Mapping[str, object]) -> Reply:
        return await self._call(_mimo.whole(model), values, _protocol.reply)

    async def _store(self, **values: object) -> list[VoiceInfo]:
        return await self._call("xtts_voices", values, _protocol.voices)

    async def _in_turns(self, text: str) -> bool:
        """Whether the audio is too much for the server to hold, and the server can send it in turns."""
        return len(text) > _live.LONG_TEXT and await self.ready(_live.MODEL)
