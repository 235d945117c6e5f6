"""xtts_text: normalise, split, tokenise."""

from tritone.backends.instance import Instance
from tritone.backends.model import BlockingModel
from tritone.core.tensors import Tensors
from tritone.families.xtts import segments
from tritone.families.xtts.stages import open_checkpoint


class TextModel(BlockingModel):
    def load(self, instance: Instance) -> None:
        self._tokenizer = open_checkpoint(instance).tokenizer
        self._longest = instance.number("max_characters", 1_000_000)

    def answer(self, inputs: Tensors) -> Tensors:
        return segments.pack(segments.read(inputs, self._tokenizer, self._longest))
