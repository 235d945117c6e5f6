"""A checkpoint in the published layout: its folder, sizes and text tokenizer."""

from functools import cached_property

from tritone.checkpoints import hub
from tritone.checkpoints.qwen_tokenizer import QwenTokenizer
from tritone.families.qwen3.checkpoint.config import read_config


class Checkpoint:
    def __init__(self, ref: str) -> None:
        self.folder = hub.fetch_transformers(ref, also=["speech_tokenizer/*"])
        self.ref = str(self.folder)
        self.config = read_config(self.folder)

    @cached_property
    def tokenizer(self) -> QwenTokenizer:
        return QwenTokenizer(self.folder)
