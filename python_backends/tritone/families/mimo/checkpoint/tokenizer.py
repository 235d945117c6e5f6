"""Qwen2's text tokenizer, with the special tokens that MiMo-Audio adds."""

from pathlib import Path

from tritone.checkpoints.qwen_tokenizer import QwenTokenizer

_AUDIO = [f"<|{name}|>" for name in ("sosp", "eosp", "empty", "Human", "SpeechLM", "sostm", "eostm", "eot")]


class Tokenizer(QwenTokenizer):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, _AUDIO)
        self.empty = self.special("<|empty|>")
