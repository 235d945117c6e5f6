"""A text's segments as tensors, both ways."""

from collections.abc import Iterator

import numpy as np

from tritone.core import tensors
from tritone.core.tensors import Tensors
from tritone.families.xtts.checkpoint.tokenizer import Tokenizer
from tritone.serving.segmenter import SHORT_TEXT
from tritone.text import pronunciation
from tritone.text.types import Segment

INPUTS = ("text", "language", "pronunciations")
OUTPUTS = ("text_tokens", "text_lengths", "segments", "segment_text", "pauses")
STYLES = ("voices", "rates")
EMPTY = {"text": tensors.of_strings([""])}


def in_steps(inputs: Tensors, tokenizer: Tokenizer, longest: int | None = None) -> Iterator[list[Segment]]:
    text, language = tensors.string(inputs, "text", longest=longest), tensors.string(inputs, "language", "en")
    yield from tokenizer.in_steps(text, language, pronunciation.of_request(inputs))


def read_short(inputs: Tensors, tokenizer: Tokenizer, longest: int | None = None) -> list[Segment] | None:
    """The segments, unless the text is, or could expand to be, too long to read in an event loop."""
    if sum(len(tensor[0]) for tensor in inputs.values()) > SHORT_TEXT:
        return None
    text, language = tensors.string(inputs, "text", longest=longest), tensors.string(inputs, "language", "en")
    listed = pronunciation.of_request(inputs)
    if listed and pronunciation.most_added(listed, text) > SHORT_TEXT:
        return None
    return tokenizer.segments(text, language, listed)


def pack(segments: list[Segment]) -> Tensors:
    return {
        "text_tokens": np.concatenate([segment.tokens for segment in segments]),
        "text_lengths": tensors.lengths_of(segment.tokens for segment in segments),
        "segments": tensors.of_strings(segment.reading.lower() for segment in segments),
        "segment_text": tensors.of_strings(segment.written for segment in segments),
        "pauses": np.array([(segment.pause_before, segment.pause) for segment in segments], np.float64),
        "voices": tensors.of_strings(segment.voice for segment in segments),
        "rates": np.array([segment.rate for segment in segments], np.float64),
    }


def unpack(outputs: Tensors, longest: int) -> list[Segment]:
    columns = zip(
        tensors.strings(outputs, "segments"),
        tensors.pieces(outputs, "text_tokens", "text_lengths", longest),
        tensors.strings(outputs, "segment_text"),
        outputs["pauses"].tolist(),
        strict=True,
    )
    found = [Segment(text, written, after, before, ids) for text, ids, written, (before, after) in columns]
    if "voices" not in outputs:
        return found
    styles = zip(found, tensors.strings(outputs, "voices"), outputs["rates"].tolist(), strict=True)
    return [segment._replace(voice=voice, rate=rate) for segment, voice, rate in styles]
