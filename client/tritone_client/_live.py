"""A call to a model such as xtts_live: the text goes out in pieces while the audio comes back in turns.

A call that ends early asks the model to stop, and reads the stream to its end. Triton 2.51 can leak or
crash when a gRPC stream with several open requests is cancelled, so that is only the last resort.
"""

import asyncio
import contextlib
import queue
import secrets
import sys
import threading
from collections.abc import AsyncGenerator, AsyncIterable, Generator, Iterable, Iterator, Mapping
from typing import Any

import grpc

from tritone_client import _failures, _responses
from tritone_client._requests import Model
from tritone_client.types import FLUSH, Audio

_KEEP_ALIVE_SECONDS = 10
_STOP_SECONDS = 5
_UNANSWERED_PIECES = 512  # a text that comes faster than its audio is read waits here, not in the server
_PIECE = "piece"


class _Sequence:
    """The requests of one call. A `text` that is whole goes with the first."""

    def __init__(self, model: Model, text: object, options: Mapping[str, Any]) -> None:
        self._model, self._id = model, secrets.randbits(62) + 1
        whole = {"text": text, "last": True} if isinstance(text, str) else {}
        self.opening = self.request(**options, **whole, listen=False)
        self.opening.parameters["sequence_start"].bool_param = True
        self.ending = self.request(stop=True)
        self.ending.parameters["sequence_end"].bool_param = True

    def request(self, **values: Any) -> Any:
        message = self._model.request({"text": "", **values})
        message.parameters["sequence_id"].int64_param = self._id
        return message

    def piece(self, text: str) -> Any:
        if not isinstance(text, str):
            raise TypeError(f"a piece of text must be a str, not {type(text).__name__}")
        message = self.request(flush=True) if text is FLUSH else self.request(text=text)
        message.id = _PIECE
        return message


class _Call:
    """What the blocking and the asyncio call share: how to react to each message."""

    def __init__(self, sequence: _Sequence, outbox: Any, window: Any) -> None:
        self._sequence, self._outbox, self._window = sequence, outbox, window
        self.complete = False
        self._failure: BaseException | None = None
        outbox.put_nowait(sequence.opening)
        outbox.put_nowait(sequence.request(listen=True))

    def fail(self, error: BaseException) -> None:
        """The caller's own iterable failed. The answer to this request wakes the reader, who raises it."""
        self._failure = error
        self._outbox.put_nowait(self._sequence.request())

    def end(self) -> None:
        self._outbox.put_nowait(self._sequence.ending)
        self._outbox.put_nowait(None)

    def take(self, message: Any) -> Audio | None:
        """`message` is None when the stream has no more."""
        if self._failure or message is None:
            raise self._failure or _failures.cut_short()
        response = _responses.streamed(message)
        if response.id == _PIECE:
            self._window.release()
        if not response.outputs:
            return None
        if any(output.name == "more" for output in response.outputs):
            self._outbox.put_nowait(self._sequence.request(listen=True))
        elif _responses.is_final(response):
            self.complete = True
        audio = _responses.audio(response)
        return audio if len(audio.samples) else None


def stream(
    stub: Any, model: Model, text: Iterable[str], options: Mapping[str, Any], timeout: float | None
) -> Generator[Audio, None, None]:
    sequence, outbox = _Sequence(model, text, options), queue.SimpleQueue[Any]()
    window, closed = threading.Semaphore(_UNANSWERED_PIECES), threading.Event()
    state = _Call(sequence, outbox, window)

    def requests() -> Iterator[Any]:
        while True:
            try:
                request = outbox.get(timeout=_KEEP_ALIVE_SECONDS)
            except queue.Empty:
                request = sequence.request()
            if request is None:
                return
            yield request

    def feed() -> None:
        try:
            for piece in text:
                window.acquire()
                if closed.is_set():
                    return
                outbox.put(sequence.piece(piece))
            outbox.put(sequence.request(last=True))
        except BaseException as error:
            state.fail(error)

    call = stub.ModelStreamInfer(requests(), timeout=timeout)
    try:
        if not isinstance(text, str):
            threading.Thread(target=feed, daemon=True).start()
        with _failures.translated():
            while not state.complete:
                if audio := state.take(next(call, None)):
                    yield audio
    finally:
        closed.set()
        window.release()
        state.end()
        if not sys.is_finalizing():  # gRPC's threads have gone by then
            _drain(call)


def _drain(call: Any) -> None:
    (timer := threading.Timer(_STOP_SECONDS, call.cancel)).start()
    try:
        with contextlib.suppress(grpc.RpcError):
            for _ in call:
                pass
    finally:
        timer.cancel()
        call.cancel()


async def stream_async(
    stub: Any,
    model: Model,
    text: Iterable[str] | AsyncIterable[str],
    options: Mapping[str, Any],
    timeout: float | None,
) -> AsyncGenerator[Audio, None]:
    sequence, outbox = _Sequence(model, text, options), asyncio.Queue[Any]()
    window = asyncio.Semaphore(_UNANSWERED_PIECES)
    state = _Call(sequence, outbox, window)

    async def requests() -> AsyncGenerator[Any, None]:
        while True:
            try:
                async with asyncio.timeout(_KEEP_ALIVE_SECONDS):
                    request = await outbox.get()
            except TimeoutError:
                request = sequence.request()
            if request is None:
                return
            yield request

    async def feed() -> None:
        try:
            async for piece in text if isinstance(text, AsyncIterable) else _in_thread(text):
                await window.acquire()
                outbox.put_nowait(sequence.piece(piece))
            outbox.put_nowait(sequence.request(last=True))
        except Exception as error:
            state.fail(error)

    call = stub.ModelStreamInfer(requests(), timeout=timeout)
    feeder = None if isinstance(text, str) else asyncio.create_task(feed())
    reading = None
    try:
        with _failures.translated():
            while not state.complete:
                reading = asyncio.create_task(call.read())
                await asyncio.wait([reading])  # to cancel the read itself would cancel the stream
                message = reading.result()
                if audio := state.take(None if message is grpc.aio.EOF else message):
                    yield audio
    finally:
        if feeder:
            feeder.cancel()
        state.end()
        await _drain_async(call, reading)


async def _drain_async(call: Any, reading: asyncio.Task[Any] | None) -> None:
    try:
        with contextlib.suppress(grpc.RpcError, TimeoutError):
            async with asyncio.timeout(_STOP_SECONDS):
                if reading:
                    await asyncio.gather(reading, return_exceptions=True)
                while not call.cancelled() and await call.read() is not grpc.aio.EOF:
                    pass
    finally:
        call.cancel()


async def _in_thread(pieces: Iterable[str]) -> AsyncGenerator[Any, None]:
    """An ordinary iterable may block while it waits for its next piece."""
    iterator, end = iter(pieces), object()
    while (piece := await asyncio.to_thread(next, iterator, end)) is not end:
        yield piece
