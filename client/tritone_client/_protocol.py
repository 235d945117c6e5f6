"""Calls as Triton's gRPC messages, and back."""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import grpc
import numpy as np
from numpy.typing import NDArray
from tritonclient.grpc import service_pb2
from tritonclient.utils import deserialize_bytes_tensor

from tritone_client import errors
from tritone_client.types import Audio, Recording, Reply, Segment, Summary, Voice, VoiceInfo

DEFAULT_URL = "127.0.0.1:8001"
CHANNEL_OPTIONS = [
    ("grpc.max_send_message_length", -1),
    ("grpc.max_receive_message_length", -1),
    ("grpc.max_reconnect_backoff_ms", 2000),  # by default, a server that is back can go unseen for minutes
]

_TYPES = {
    **dict.fromkeys(["temperature", "top_p", "repetition_penalty", "speed"], "FP32"),
    **dict.fromkeys(["top_k", "min_tokens", "max_tokens"], "INT32"),
    **dict.fromkeys(["gpt_cond_len", "gpt_cond_chunk_len", "max_ref_len"], "INT32"),
    "seed": "INT64",
    **dict.fromkeys(["sound_norm_refs", "trim_silence", "level_loudness"], "BOOL"),
    **dict.fromkeys(["last", "listen", "stop", "replace"], "BOOL"),
    **dict.fromkeys(["num_beams", "max_length", "min_length", "max_new_tokens", "min_new_tokens"], "INT32"),
    **dict.fromkeys(["no_repeat_ngram_size", "forced_bos_token_id", "forced_eos_token_id"], "INT32"),
    **dict.fromkeys(["length_penalty", "summary_repetition_penalty"], "FP32"),
    **dict.fromkeys(["early_stopping", "think"], "BOOL"),
    **dict.fromkeys(["audio_temperature", "audio_top_p"], "FP32"),
    **dict.fromkeys(["audio_top_k", "lookahead"], "INT32"),
}
_TEXTS = ("text", "language", "voice", "pronunciations", "action", "name", "task", "instruction")
_NUMPY = {"FP32": "<f4", "FP64": "<f8", "INT32": "<i4", "INT64": "<i8", "BOOL": "?"}
_ERRORS = {
    grpc.StatusCode.INVALID_ARGUMENT: errors.InvalidArgument,
    grpc.StatusCode.NOT_FOUND: errors.NotFound,
    grpc.StatusCode.UNAVAILABLE: errors.Unavailable,
    grpc.StatusCode.DEADLINE_EXCEEDED: errors.Unavailable,
    grpc.StatusCode.CANCELLED: errors.Cancelled,
}
_LABELS = {
    "invalid argument: too large": errors.TooLarge,
    "unavailable: busy": errors.Busy,
    "invalid argument": errors.InvalidArgument,
    "not found": errors.NotFound,
    "unavailable": errors.Unavailable,
    "cancelled": errors.Cancelled,
    "Request for unknown model": errors.Unavailable,
    "Server is stopping": errors.Unavailable,
    "Exceeds maximum queue size": errors.Busy,
}
_FAMILY_OFF = {
    "bart|bart_stream|briefing": ("summaries", "bart"),
    "mimo|mimo_stream": ("MiMo-Audio", "mimo"),
}


def request(model: str, values: Mapping[str, Any]) -> Any:
    message = service_pb2.ModelInferRequest(model_name=model)
    for name, value in values.items():
        if value is None:
            continue
        if name == "voice" and isinstance(value, Voice):
            latent = np.asarray(value.gpt_cond_latent)
            _add_array(message, "gpt_cond_latent", "FP32", latent.reshape(-1, latent.shape[-1]))
            _add_array(message, "speaker_embedding", "FP32", np.ravel(value.speaker_embedding))
        elif name == "voice" and not isinstance(value, str):
            files = [value] if isinstance(value, bytes | os.PathLike) else value
            _add_strings(message, "reference_audio", list(map(_content, files)))
        elif name in ("input_audio", "history_audio"):
            _add_strings(message, name, list(map(_content, [value] if name == "input_audio" else value)))
        elif name == "history_text":
            _add_strings(message, name, list(map(_utf8, value)))
        elif name in _TEXTS:
            text = _listing(value) if name == "pronunciations" and not isinstance(value, str) else value
            _add_strings(message, name, [_utf8(text)])
        elif name in _TYPES:
            _add_array(message, name, _TYPES[name], [value])
        else:
            raise TypeError(f"unknown option {name!r}")
    return message


def readiness(model: str) -> Any:
    return service_pb2.ModelReadyRequest(name=model)


def audio(response: Any) -> Audio:
    outputs = _arrays(response)
    segments: tuple[Segment, ...] = ()
    if "segment_text" in outputs and "segment_times" in outputs:
        segments = tuple(map(Segment, outputs["segment_text"], *outputs["segment_times"].T.tolist()))
    return Audio(outputs["audio"], int(outputs["sample_rate"][0]), segments)


def summary(response: Any) -> Summary:
    outputs = _arrays(response)
    return Summary(outputs["summary"][0], int(outputs["parts"][0]))


def briefing(response: Any) -> tuple[Audio, Summary]:
    return audio(response), summary(response)


def reply(response: Any) -> Reply:
    outputs = _arrays(response)
    speech = Audio(outputs["audio"], int(outputs["sample_rate"][0]))
    truncated = any(outputs.get("truncated", ()))
    return Reply(outputs["reply_text"][0], speech, truncated, *outputs.get("checkpoint", ()))


def voice(response: Any) -> Voice:
    outputs = _arrays(response)
    return Voice(outputs["gpt_cond_latent"], outputs["speaker_embedding"], *outputs.get("checkpoint", ()))


def voices(response: Any) -> list[VoiceInfo]:
    outputs = _arrays(response)
    return list(map(VoiceInfo, *(outputs.get(name, ()) for name in ("names", "kinds", "checkpoints"))))


def streamed(message: Any) -> Any:
    """The response in a streamed message.

    An error there has no status, but its first words tell. The header `triton_grpc_error` would give it
    one, at the risk of a use after free in Triton.
    """
    if message.error_message:
        raise _error(message.error_message, errors.TritoneError)
    return message.infer_response


def is_final(response: Any) -> bool:
    return bool(response.parameters["triton_final_response"].bool_param)


def cut_short() -> errors.TritoneError:
    return errors.Unavailable("the stream ended before its last chunk")


@contextlib.contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as error:
        raise _error(error.details() or "", _ERRORS.get(error.code(), errors.TritoneError)) from None


def _error(message: str, kind: type[errors.TritoneError]) -> errors.TritoneError:
    """Of `kind`, or of a narrower one that the message names. Triton may put where it arose first."""
    cause = re.sub(r"^(in ensemble '[^']*', |\[request id: [^]]*\] )+", "", message)
    named = (each for label, each in _LABELS.items() if cause.startswith(label) and issubclass(each, kind))
    for models, (what, family) in _FAMILY_OFF.items():
        if re.match(f"Request for unknown model: '[^']*({models})' is not found", cause):
            message += f"; to turn {what} on, start the server with: tritone serve --families xtts,{family}"
    return next(named, kind)(message)


def _content(file: Recording) -> bytes:
    return file if isinstance(file, bytes) else Path(file).read_bytes()


def _utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _listing(pronunciations: Mapping[str, str]) -> str:
    for written in pronunciations:
        if "=" in written:
            raise errors.InvalidArgument(f"pronunciations cannot hold {written!r}: it contains =")
    return "\n".join(" ".join(f"{written} = {spoken}".split()) for written, spoken in pronunciations.items())


def _add_array(message: Any, name: str, datatype: str, value: Any) -> None:
    try:
        array = np.asarray(value, _NUMPY[datatype])
    except (OverflowError, ValueError):
        raise errors.InvalidArgument(f"{name} does not fit its type, {datatype}") from None
    message.inputs.add(name=name, datatype=datatype, shape=array.shape)
    message.raw_input_contents.append(array.tobytes())


def _add_strings(message: Any, name: str, strings: list[bytes]) -> None:
    message.inputs.add(name=name, datatype="BYTES", shape=[len(strings)])
    message.raw_input_contents.append(b"".join(len(item).to_bytes(4, "little") + item for item in strings))


def _arrays(response: Any) -> dict[str, NDArray[Any]]:
    return {
        tensor.name: _strings(data)
        if tensor.datatype == "BYTES"
        else np.frombuffer(data, _NUMPY[tensor.datatype]).reshape(tensor.shape)
        for tensor, data in zip(response.outputs, response.raw_output_contents, strict=True)
        if tensor.datatype in _NUMPY or tensor.datatype == "BYTES"
    }


def _strings(data: bytes) -> NDArray[Any]:
    return np.array([item.decode("utf-8", "replace") for item in deserialize_bytes_tensor(data)], object)
