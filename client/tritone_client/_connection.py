"""What the blocking and the asyncio client share: their settings, and which model a call goes to."""

import time
from typing import Any

from tritonclient.grpc import service_pb2, service_pb2_grpc

from tritone_client._requests import Model
from tritone_client.errors import InvalidArgument, ModelMissing

DEFAULT_URL, DEFAULT_FAMILY = "127.0.0.1:8001", "xtts"
CHANNEL_OPTIONS = [
    ("grpc.max_send_message_length", -1),
    ("grpc.max_receive_message_length", -1),
    ("grpc.max_reconnect_backoff_ms", 2000),  # by default, a server that is back can go unseen for minutes
]
LONG_TEXT = 10_000  # characters, or about 60 MB of audio: too much for the server to hold in one stream
_METADATA_SECONDS = 60  # how long metadata is cached, since a model can be reloaded with other inputs


class Connection:
    def __init__(self, channel: Any, timeout: float | None, prefix: str) -> None:
        self._channel, self._stub = channel, service_pb2_grpc.GRPCInferenceServiceStub(channel)
        self._timeout, self._prefix = timeout, prefix
        self._models: dict[str, tuple[Model, float]] = {}

    def _cached(self, name: str) -> Model | None:
        model, until = self._models.get(name, (None, 0))
        return model if time.monotonic() < until else None

    def _ask_metadata(self, name: str) -> Any:
        return self._stub.ModelMetadata(
            service_pb2.ModelMetadataRequest(name=self._prefix + name), timeout=self._timeout
        )

    def _cache(self, name: str, metadata: Any) -> Model:
        self._models[name] = (model := Model(metadata)), time.monotonic() + _METADATA_SECONDS
        return model

    def _ask_ready(self, name: str) -> Any:
        return self._stub.ModelReady(
            service_pb2.ModelReadyRequest(name=self._prefix + name), timeout=self._timeout
        )

    def _time_left(self, began: float) -> float | None:
        return None if self._timeout is None else self._timeout - (time.monotonic() - began)


def whole(model: str) -> str:
    """A family is named by either of its entry models, and the kind of call picks one."""
    return model.removesuffix("_stream")


def is_long(text: object) -> bool:
    return isinstance(text, str) and len(text) > LONG_TEXT


def streaming(model: str | None, pieces: bool, long: bool = False) -> list[str]:
    """The models that can answer `stream`. The first that the server has is called."""
    name = model or DEFAULT_FAMILY
    if name.endswith("_live"):
        return [name]
    if name.endswith("_stream"):
        return [f"{whole(name)}_live"] * pieces + [name]
    if pieces:  # another name may be that of a live model, or of a family that has none
        return [f"{name}_live"] + [name] * (name != DEFAULT_FAMILY)
    return [f"{name}_live"] * long + [f"{name}_stream"] + [name] * bool(model)


def missing(cause: str, family: str) -> ModelMissing:
    advice = f"; if its family is off, start: tritone serve --families {DEFAULT_FAMILY},{family}"
    return ModelMissing(cause if family.startswith(DEFAULT_FAMILY) else cause + advice)


def check_pieces(model: Model, text: object) -> None:
    if not (isinstance(text, str) or model.takes_pieces):
        raise InvalidArgument(f"the model {model.name} takes a whole text, not pieces: join them")
