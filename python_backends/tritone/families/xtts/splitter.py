"""How an entry model gets a text's segments: by itself, or from `xtts_text`."""

from tritone.core import tensors
from tritone.core.tensors import Tensors
from tritone.families.xtts import segments
from tritone.families.xtts.checkpoint.tokenizer import Tokenizer
from tritone.serving.segmenter import SHORT_TEXT
from tritone.serving.stage import Call
from tritone.text.types import Segment


class Splitter:
    def __init__(self, tokenizer: Tokenizer, stage: Call, max_tokens: int) -> None:
        self._tokenizer, self._stage, self._max_tokens = tokenizer, stage, max_tokens

    async def split(self, inputs: Tensors) -> list[Segment]:
        """A short English text is quicker to split here than to send. Others load large libraries."""
        given = tensors.pick(inputs, segments.INPUTS)
        english = "language" not in given or given["language"][0] == b"en"
        if english and sum(len(tensor[0]) for tensor in given.values()) <= SHORT_TEXT:
            return segments.read(given, self._tokenizer)
        return segments.unpack(await self._stage(given, segments.OUTPUTS), self._max_tokens)
