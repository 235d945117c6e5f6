"""The language model's checkpoint: its folder, sizes and text tokenizer."""

from functools import cached_property

from tritone.checkpoints import hub
from tritone.families.mimo.checkpoint.config import read_config
from tritone.families.mimo.checkpoint.tokenizer import Tokenizer


class Checkpoint:
    def __init__(self, ref: str) -> None:
        self.folder = hub.fetch_transformers(ref)
        self.ref = str(self.folder)
        self.config = read_config(hub.read_json(self.folder / "config.json"), self.folder / "config.json")

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer(self.folder)
