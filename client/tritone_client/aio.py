"""The asyncio client."""

import contextlib
import time
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Iterable, Mapping, Sequence
from typing import Any, Self, TypeVar, Unpack

import grpc

from tritone_client import _connection, _failures, _live, _requests, _responses
from tritone_client._connection import CHANNEL_OPTIONS, DEFAULT_FAMILY, DEFAULT_URL, Connection
from tritone_client.errors import ModelMissing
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


class AsyncClient(Connection):
    """`Client` for asyncio. Make it inside the event loop. Cancelling a task cancels its request."""

    def __init__(self, url: str = DEFAULT_URL, *, timeout: float | None = None, prefix: str = "") -> None:
        super().__init__(grpc.aio.insecure_channel(url, CHANNEL_OPTIONS), timeout, prefix)

    async def speak(self, text: str, *, model: str = "xtts", **options: Unpack[SpeechOptions]) -> Audio:
        return await self._call(_connection.whole(model), {"text": text, **options}, _responses.audio)

    async def stream(
        self,
        text: str | Iterable[str] | AsyncIterable[str],
        *,
        model: str | None = None,
        **options: Unpack[SpeechOptions],
    ) -> AsyncGenerator[Audio, None]:
        began, pieces = time.monotonic(), not isinstance(text, str)
        long = _connection.is_long(text) and await self.ready(f"{model or DEFAULT_FAMILY}_live")
        found = await self._find(_connection.streaming(model, pieces, long))
        _connection.check_pieces(found, text)
        if found.takes_pieces:
            chunks = _live.stream_async(self._stub, found, text, options, self._time_left(began))
        else:
            chunks = self._read(found.request({"text": text, **options}), _responses.audio, began)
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
        return await self._reply(model, {**_requests.conversation("ask", turn, history), **options})

    def converse(
        self, turn: Turn, *, history: Sequence[Turn] = (), model: str = "mimo", **options: Unpack[MimoOptions]
    ) -> AsyncGenerator[Reply, None]:
        values = {**_requests.conversation("converse", turn, history), **options}
        return self._stream(_connection.streaming(model, False), values, _responses.reply)

    async def summarize(
        self, text: str, *, model: str = "bart", **options: Unpack[SummaryOptions]
    ) -> Summary:
        return await self._call(model, {"text": text, **options}, _responses.summary)

    def stream_summary(
        self, text: str, *, model: str = "bart_stream", **options: Unpack[SummaryOptions]
    ) -> AsyncGenerator[Summary, None]:
        return self._stream([model], {"text": text, **options}, _responses.summary)

    def brief(
        self, text: str, *, model: str = "briefing", **options: Unpack[BriefingOptions]
    ) -> AsyncGenerator[tuple[Audio, Summary], None]:
        return self._stream([model], {"text": text, **options}, _responses.briefing, family="bart")

    async def clone(
        self,
        recordings: str | Recording | Sequence[Recording],
        *,
        model: str = "xtts_conditioning",
        **options: Unpack[CloningOptions],
    ) -> Voice:
        return await self._call(model, {"voice": recordings, **options}, _responses.voice)

    async def add_voice(
        self,
        name: str,
        voice: str | Voice | Recording | Sequence[Recording],
        *,
        replace: bool = False,
        keep_audio: bool = True,
        model: str = "xtts_voices",
        **options: Unpack[CloningOptions],
    ) -> None:
        values = {
            "action": "add",
            "name": name,
            "voice": voice,
            "replace": replace,
            "keep_audio": keep_audio,
            **options,
        }
        await self._call(model, values, _responses.voices)

    async def voices(self, *, model: str = "xtts_voices") -> list[VoiceInfo]:
        return await self._call(model, {"action": "list"}, _responses.voices)

    async def remove_voice(self, name: str, *, model: str = "xtts_voices") -> None:
        await self._call(model, {"action": "remove", "name": name}, _responses.voices)

    async def ready(self, model: str = "xtts") -> bool:
        try:
            return bool((await self._ask_ready(model)).ready)
        except grpc.RpcError:
            return False

    async def close(self) -> None:
        await self._channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _find(self, names: list[str], family: str = "") -> _requests.Model:
        """The first of these models that the server has. `family` is for the advice if it has none."""
        causes = []
        for name in names:
            try:
                with _failures.translated():
                    return self._cached(name) or self._cache(name, await self._ask_metadata(name))
            except ModelMissing as error:
                causes.append(str(error))
        raise _connection.missing(causes[0], family or _connection.whole(names[-1]))

    async def _call(self, model: str, values: Mapping[str, object], read: Callable[[Any], _T]) -> _T:
        began = time.monotonic()
        request = (await self._find([model])).request(values)
        with _failures.translated():
            return read(await self._stub.ModelInfer(request, timeout=self._time_left(began)))

    async def _stream(
        self, models: list[str], values: Mapping[str, object], read: Callable[[Any], _T], family: str = ""
    ) -> AsyncGenerator[_T, None]:
        began = time.monotonic()
        request = (await self._find(models, family)).request(values)
        async with contextlib.aclosing(self._read(request, read, began)) as responses:
            async for response in responses:
                yield response

    async def _read(self, request: Any, read: Callable[[Any], _T], began: float) -> AsyncGenerator[_T, None]:
        call = self._stub.ModelStreamInfer([request], timeout=self._time_left(began))
        last = False
        try:
            with _failures.translated():
                async for message in call:
                    if message.error_message:
                        await call.code()  # let the stream end by itself, rather than cancel it as it does
                    response = _responses.streamed(message)
                    last = _responses.is_final(response)
                    yield read(response)
        finally:
            call.cancel()
        if not last:
            raise _failures.cut_short()

    async def _reply(self, model: str, values: Mapping[str, object]) -> Reply:
        return await self._call(_connection.whole(model), values, _responses.reply)
