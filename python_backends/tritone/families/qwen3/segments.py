"""A request's text as segments with their tokens."""

import re
from collections.abc import Iterator

import numpy as np

from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError
from tritone.core.tensors import Tensors
from tritone.families.qwen3 import settings
from tritone.families.qwen3.checkpoint.config import Config
from tritone.families.qwen3.prompts import Prompts
from tritone.text import limits, pronunciation, verbatim
from tritone.text.markup import Passage
from tritone.text.types import Segment

INPUTS = ("text", "language", "pronunciations")
# With no language given, <say-as> is read by the first of these scripts that the passage has, or in English.
_SCRIPTS = {
    "ja": "[\u3040-\u30ff]",
    "ko": "[\uac00-\ud7a3]",
    "zh": "[\u4e00-\u9fff]",
    "ru": "[\u0410-\u044f]",
}


def in_steps(inputs: Tensors, config: Config, prompts: Prompts) -> Iterator[list[Segment]]:
    """A few or none at a time, so that a long text's caller can do other work or give up."""
    text, language = tensors.string(inputs, "text"), tensors.string(inputs, "language")

    def language_of(passage: Passage) -> str:
        if passage.style.rate != 1:
            raise InvalidArgumentError("Qwen3-TTS takes no <prosody rate>")
        code = settings.language_code(passage.style.language or language, config)
        if code == settings.AUTO and passage.spans:
            return next((code for code, script in _SCRIPTS.items() if re.search(script, passage.text)), "en")
        return code

    characters = 0
    for found in verbatim.in_steps(text, language_of, pronunciation.of_request(inputs)):
        limits.check_voices({segment.voice for segment in found})
        for segment in found:
            limits.check_reading(characters := characters + len(segment.reading), len(text))
            tokens = prompts.tokens(segment.reading, "a segment of text")
            yield [segment._replace(tokens=np.array(tokens, np.int32))]
        yield []
