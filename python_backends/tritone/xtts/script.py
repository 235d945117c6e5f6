"""A text's segments as tensors, both ways."""

import numpy as np

from tritone import tensors
from tritone.tensors import Tensors
from tritone.text import pronunciation
from tritone.xtts.tokenizer import Segment, Tokenizer

INPUTS = ("text", "language", "pronunciations")
OUTPUTS = ("text_tokens", "text_lengths", "segments", "segment_text", "pauses")
_LONGEST_LISTING = 200_000


def read(inputs: Tensors, tokenizer: Tokenizer, longest: int | None = None) -> list[Segment]:
    text, language = tensors.string(inputs, "text", longest=longest), tensors.string(inputs, "language", "en")
    return tokenizer.segments(text, language, pronunciations(inputs))


def pronunciations(inputs: Tensors) -> dict[str, str] | None:
    listing = tensors.string(inputs, "pronunciations", longest=_LONGEST_LISTING)
    return pronunciation.parse(listing) if listing else None


def pack(segments: list[Segment]) -> Tensors:
    return {
        "text_tokens": np.concatenate([segment.tokens for segment in segments]),
        "text_lengths": tensors.lengths_of(segment.tokens for segment in segments),
        "segments": tensors.of_strings(segment.text for segment in segments),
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
    return [Segment(text, ids, written, after, before) for text, ids, written, (before, after) in columns]
