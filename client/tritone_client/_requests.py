"""A call's arguments as Triton's gRPC message. The tensors' types are those in the model's metadata."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tritonclient.grpc import service_pb2
from tritonclient.utils import serialize_byte_tensor, triton_to_np_dtype

from tritone_client.errors import InvalidArgument
from tritone_client.types import BriefingOptions, Reply, Turn, Voice


class Model:
    """A model on the server, whose metadata says how to build a request."""

    def __init__(self, metadata: Any) -> None:
        self.name: str = metadata.name
        self._inputs = {tensor.name: tensor.datatype for tensor in metadata.inputs}
        self.takes_pieces = "listen" in self._inputs

    def request(self, values: Mapping[str, Any]) -> Any:
        message = service_pb2.ModelInferRequest(model_name=self.name)
        for name, value in _tensors(values):
            if name not in self._inputs:
                if name in values and name not in (*BriefingOptions.__annotations__, *_ARGUMENTS):
                    raise TypeError(f"unknown option {name!r}")
                raise InvalidArgument(f"the model {self.name} has no input {name!r}")
            array = _array(name, self._inputs[name], value)
            message.inputs.add(name=name, datatype=self._inputs[name], shape=array.shape)
            is_text = array.dtype == object and array.size
            message.raw_input_contents.append(
                serialize_byte_tensor(array).item() if is_text else array.tobytes()
            )
        return message


_ARGUMENTS = ("text", "task", "input_audio", "history_text", "history_audio", "keep_audio")


def conversation(task: str, turn: Turn, history: Sequence[Turn]) -> dict[str, Any]:
    if isinstance(history, str | bytes):
        raise TypeError("history is a list of turns")
    text, recording = _text_and_audio(turn)
    values = {"task": task, "text": text, "input_audio": recording}
    if past := [_text_and_audio(each) for each in history]:
        values["history_text"] = [text or "" for text, _ in past]
        values["history_audio"] = [recording or b"" for _, recording in past]
    return values


def _text_and_audio(turn: Turn) -> tuple[str | None, Any]:
    if isinstance(turn, Reply):
        return turn.text, turn.audio.wav() if len(turn.audio.samples) else None
    if isinstance(turn, tuple):
        return turn
    return (turn, None) if isinstance(turn, str) else (None, turn)


def _tensors(values: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if name == "voice" and isinstance(value, Voice):
            yield from _voice_tensors(value)
        elif name == "voice" and not isinstance(value, str | None):
            yield "reference_audio", value
        elif name == "pronunciations" and not isinstance(value, str | None):
            yield name, _listing(value)
        elif (name == "word_timestamps" and not value) or (name == "keep_audio" and value):
            continue  # so that a model without this input still answers
        elif value is not None:
            yield name, value


def _voice_tensors(voice: Voice) -> Iterator[tuple[str, Any]]:
    if voice.preset is not None:
        yield "voice", voice.preset
        return
    if (latent := np.asarray(voice.gpt_cond_latent)).shape[-1]:
        yield "gpt_cond_latent", latent.reshape(-1, latent.shape[-1])
    yield "speaker_embedding", np.ravel(voice.speaker_embedding)
    if voice.reference_codes is not None:
        yield "reference_codes", voice.reference_codes
        yield "reference_text", voice.reference_text


def _array(name: str, datatype: str, value: Any) -> np.ndarray:
    if datatype != "BYTES":
        try:
            return np.array(value, triton_to_np_dtype(datatype), ndmin=1)
        except (OverflowError, ValueError):
            raise InvalidArgument(f"{name} does not fit its type, {datatype}") from None
    items: Any = [value] if isinstance(value, str | bytes | os.PathLike) else value
    if name.endswith("_audio"):
        return np.array(
            [item if isinstance(item, bytes) else Path(item).read_bytes() for item in items], object
        )
    return np.array([item.encode("utf-8", "surrogatepass") for item in items], object)


def _listing(pronunciations: Mapping[str, str]) -> str:
    for written in pronunciations:
        if "=" in written:
            raise InvalidArgument(f"pronunciations cannot hold {written!r}: it contains =")
    return "\n".join(" ".join(f"{written} = {spoken}".split()) for written, spoken in pronunciations.items())
