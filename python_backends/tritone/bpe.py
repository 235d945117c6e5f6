"""What the byte-level BPE tokenizers of the language models have in common."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tokenizers

from tritone import hub
from tritone.errors import CheckpointError

Settings = dict[str, Any]


def read(folder: Path, prepare: Callable[[tokenizers.Tokenizer, Settings], None]) -> tokenizers.Tokenizer:
    """A tokenizer that adds nothing to a text, and to which a special token's name is only characters.

    vocab.json and merges.txt do not say how to find words, so `prepare` sets that, given `settings`.
    """
    try:  # Python opens the files, since the library takes no path that is not UTF-8
        if (whole := folder / "tokenizer.json").exists():
            bpe = tokenizers.Tokenizer.from_buffer(whole.read_bytes())
        else:
            lines = (folder / "merges.txt").read_text("utf-8").splitlines()
            pairs = (line.split(" ") for line in lines if line and not line.startswith("#version"))
            vocab = json.loads((folder / "vocab.json").read_bytes())
            bpe = tokenizers.Tokenizer(tokenizers.models.BPE(vocab, [(left, right) for left, right in pairs]))
            bpe.decoder = tokenizers.decoders.ByteLevel()
            prepare(bpe, settings(folder))
    except Exception as error:  # the library raises no narrower kind
        raise CheckpointError(
            f"{folder} needs a readable tokenizer.json, or vocab.json and merges.txt: {error}"
        ) from None
    bpe.no_padding()
    bpe.no_truncation()
    bpe.post_processor = None
    bpe.encode_special_tokens = True
    return bpe


def settings(folder: Path) -> Settings:
    return hub.read_json(file) if (file := folder / "tokenizer_config.json").exists() else {}


def settled(text: str) -> str:
    """Of the text so far, what no later token can change: its end may be the first bytes of a character."""
    return text.rstrip("\ufffd")
