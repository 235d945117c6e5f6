"""Triton's gRPC responses as the client's types."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from tritonclient.utils import deserialize_bytes_tensor, triton_to_np_dtype

from tritone_client import _failures
from tritone_client.types import Audio, Reply, Segment, Summary, Voice, VoiceInfo, Word


def audio(response: Any) -> Audio:
    outputs = _arrays(response)
    segments: tuple[Segment, ...] = ()
    if "segment_text" in outputs and "segment_times" in outputs:
        segments = tuple(map(Segment, outputs["segment_text"], *outputs["segment_times"].T.tolist()))
    words: list[Word] = []
    if "word_text" in outputs and "word_times" in outputs:
        words = list(map(Word, outputs["word_text"], *outputs["word_times"].T.tolist()))
    [checkpoint], [alignment] = (outputs.get(name, [""]) for name in ("checkpoint", "word_alignment"))
    return Audio(outputs["audio"], int(outputs["sample_rate"][0]), segments, checkpoint, words, alignment)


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
    outputs, none = _arrays(response), np.zeros(0, np.float32)
    latent, embedding = (outputs.get(name, none) for name in ("gpt_cond_latent", "speaker_embedding"))
    [checkpoint], [transcript] = (outputs.get(name, [""]) for name in ("checkpoint", "reference_text"))
    [preset] = outputs.get("preset", [None])
    return Voice(latent, embedding, checkpoint, outputs.get("reference_codes"), transcript, preset)


def voices(response: Any) -> list[VoiceInfo]:
    outputs = _arrays(response)
    return list(map(VoiceInfo, *(outputs.get(name, ()) for name in ("names", "kinds", "checkpoints"))))


def streamed(message: Any) -> Any:
    """The response in a streamed message.

    An error there has no status, but its label tells. The header `triton_grpc_error` would give it
    one, at the risk of a use after free in Triton.
    """
    if message.error_message:
        raise _failures.of_message(message.error_message)
    return message.infer_response


def is_final(response: Any) -> bool:
    return bool(response.parameters["triton_final_response"].bool_param)


def _arrays(response: Any) -> dict[str, NDArray[Any]]:
    return {
        tensor.name: _strings(data)
        if tensor.datatype == "BYTES"
        else np.frombuffer(data, triton_to_np_dtype(tensor.datatype)).reshape(tensor.shape)
        for tensor, data in zip(response.outputs, response.raw_output_contents, strict=True)
    }


def _strings(data: bytes) -> NDArray[Any]:
    return np.array([item.decode("utf-8", "replace") for item in deserialize_bytes_tensor(data)], object)
