"""A text's segments as tensors, both ways."""

import numpy as np

from tritone.core import tensors
from tritone.core.tensors import Tensors
from tritone.families.xtts.checkpoint.tokenizer import Tokenizer
from tritone.text import pronunciation
from tritone.text.types import Segment

INPUTS = ("text", "language", "pronunciations")
OUTPUTS = ("text_tokens", "text_lengths", "segments", "segment_text", "pauses")


def read(inputs: Tensors, tokenizer: Tokenizer, longest: int | None = None) -> list[Segment]:
    text, language = tensors.string(inputs, "text", longest=longest), tensors.string(inputs, "language", "en")
    return tokenizer.segments(text, language, pronunciation.of_request(inputs))


def pack(segments: list[Segment]) -> Tensors:
    return {
        "text_tokens": np.concatenate([segment.tokens for segment in segments]),
        "text_lengths": tensors.lengths_of(segment.tokens for segment in segments),
        "segments": tensors.of_strings(segment.reading.lower() for segment in segments),
        "segment_text": tensors.of_strings(segment.written for segment in segments),
        "pauses": np.array([(segment.pause_before, segment.pause) for segment in segments], np.float64),
    }


def unpack(outputs: Tensors, longest: int) -> list[Segment]:
    columns = zip(
        tensors.strings(outputs, "segments"),
        tensors.pieces(outputs, "text_tokens", "text_lengths", longest),
        tensors.strings(outputs, "segment_text"),
        outputs["pauses"].tolist(),
        strict=True,
    )
    return [Segment(text, written, after, before, ids) for text, ids, written, (before, after) in columns]
