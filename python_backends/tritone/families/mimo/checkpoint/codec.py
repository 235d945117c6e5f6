"""The audio tokenizer's checkpoint: its folder, sizes and tensors."""

from typing import TYPE_CHECKING

from tritone.checkpoints import hub
from tritone.families.mimo.checkpoint.codec_config import read_config

if TYPE_CHECKING:
    from tritone.checkpoints.weights import Weights


class Checkpoint:
    def __init__(self, ref: str) -> None:
        self.folder = hub.fetch_transformers(ref)
        self.ref = str(self.folder)
        self.config = read_config(hub.read_json(self.folder / "config.json"), self.folder / "config.json")

    def weights(self, prefix: str) -> "Weights":
        """The tensors whose names start with `prefix`, without it. None is read until it is used."""
        from tritone.checkpoints.weights import Weights  # an entry model needs the sizes, but not torch

        class CodecWeights(Weights):
            family = "MiMo's audio tokenizer"

        return CodecWeights.of_transformers(self.folder).under(prefix)
