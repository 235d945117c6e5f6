"""How an entry model gets a text's segments: by itself, or from `xtts_text`."""

import re

from tritone.core import tensors
from tritone.core.errors import TritoneError
from tritone.core.tensors import Tensors
from tritone.families.xtts import segments
from tritone.families.xtts.checkpoint.tokenizer import Tokenizer
from tritone.serving.stage import Call
from tritone.text.types import Segment

_LONG_TEXT = 4000  # bytes
# The `xtts_text` of an older model repository lacks the outputs for these, so they are asked for only then.
_STYLED = re.compile(rb"(?i)<(?:voice|prosody)\s")
_NO_SUCH_OUTPUT = "unexpected inference output"  # Triton's words


class Splitter:
    def __init__(self, tokenizer: Tokenizer, stage: Call, long_stage: Call, max_tokens: int) -> None:
        """Both call `xtts_text`. They are separate so that short texts never wait for long ones."""
        self._tokenizer, self._stage, self._long_stage = tokenizer, stage, long_stage
        self._max_tokens = max_tokens

    async def split(self, inputs: Tensors) -> list[Segment]:
        """A short English text is quicker to split here than to send. Others load large libraries."""
        given = tensors.pick(inputs, segments.INPUTS)
        text = given["text"][0]
        english = ("language" not in given or given["language"][0] == b"en") and b"xml:lang" not in text
        if english and (found := segments.read_short(given, self._tokenizer)):
            return found
        call = self._stage if len(text) <= _LONG_TEXT else self._long_stage
        if _STYLED.search(text):
            try:
                return segments.unpack(
                    await call(given, segments.OUTPUTS + segments.STYLES), self._max_tokens
                )
            except TritoneError as error:
                if _NO_SUCH_OUTPUT not in str(error):
                    raise
        return segments.unpack(await call(given, segments.OUTPUTS), self._max_tokens)
