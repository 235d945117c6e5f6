"""Everything that a stage reads from one checkpoint, each part on first use.

The imports are lazy too: not every stage needs torch, and the command may have neither it nor `tokenizers`.
"""

from functools import cached_property
from typing import TYPE_CHECKING

from tritone.families.xtts.checkpoint.config import read_config
from tritone.families.xtts.checkpoint.files import locate

if TYPE_CHECKING:
    from tritone.families.xtts.checkpoint.tokenizer import Tokenizer
    from tritone.families.xtts.checkpoint.weights import Weights


class Checkpoint:
    def __init__(self, ref: str) -> None:
        self.files = locate(ref)
        self.config = read_config(self.files)

    @cached_property
    def tokenizer(self) -> "Tokenizer":
        from tritone.families.xtts.checkpoint.tokenizer import Tokenizer

        return Tokenizer(self.files, self.config)

    def weights(self, prefix: str = "") -> "Weights":
        from tritone.families.xtts.checkpoint.weights import read_weights

        weights = read_weights(self.files)
        return weights.under(prefix) if prefix else weights
