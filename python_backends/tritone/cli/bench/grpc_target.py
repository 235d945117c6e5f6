"""Calls to Triton. Unlike the client, it reads a chunk's length and leaves its samples in the message."""

import contextlib
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Any

import grpc
import numpy as np
from tritonclient.grpc import service_pb2, service_pb2_grpc

from tritone.cli.bench.call import Call
from tritone_client import _failures, _responses
from tritone_client._connection import CHANNEL_OPTIONS
from tritone_client._requests import Model


@dataclass(frozen=True)
class Grpc:
    url: str
    prefix: str = ""

    @contextlib.asynccontextmanager
    async def connect(self, now: Callable[[], float]) -> AsyncIterator["_Connection"]:
        async with grpc.aio.insecure_channel(self.url, CHANNEL_OPTIONS) as channel:
            yield _Connection(channel, self.prefix, now)


class _Connection:
    def __init__(self, channel: Any, prefix: str, now: Callable[[], float]) -> None:
        self._stub, self._now = service_pb2_grpc.GRPCInferenceServiceStub(channel), now
        # The same on the wire as a stream of one request, without a task to write it.
        self._stream = channel.unary_stream(
            "/inference.GRPCInferenceService/ModelStreamInfer",
            service_pb2.ModelInferRequest.SerializeToString,
            service_pb2.ModelStreamInferResponse.FromString,
        )
        self._model: Model | None = None
        self._prefix, self._rate = prefix, 0

    async def send(self, request: dict[str, Any], call: Call) -> None:
        name = self._prefix + request.pop("model")
        with _failures.translated():
            if self._model is None:
                self._model = Model(
                    await self._stub.ModelMetadata(service_pb2.ModelMetadataRequest(name=name))
                )
            message = self._model.request(request)
            if not name.endswith("_stream"):
                self._record(await self._stub.ModelInfer(message), call)
                return
            stream, last = self._stream(message), None
            try:
                while (streamed := await stream.read()) is not grpc.aio.EOF:
                    if streamed.error_message:
                        await stream.code()  # let the stream end by itself
                    self._record(last := _responses.streamed(streamed), call)
            finally:
                stream.cancel()
        if last is None or not _responses.is_final(last):
            raise _failures.cut_short()

    def _record(self, response: Any, call: Call) -> None:
        arrival = self._now()
        self._rate = self._rate or _responses.audio(response).sample_rate
        for number, tensor in enumerate(response.outputs):
            if tensor.name == "audio":
                if call.silence is None:
                    call.find_audible(np.frombuffer(response.raw_output_contents[number], "<f4"), self._rate)
                call.chunks.append((arrival, tensor.shape[0] / self._rate))
                return
