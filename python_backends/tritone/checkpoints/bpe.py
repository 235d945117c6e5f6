"""What the byte-level BPE tokenizers of the language models have in common."""

import json
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any

import tokenizers
from tokenizers.decoders import DecodeStream

from tritone.checkpoints import hub
from tritone.core.errors import CheckpointError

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


class Detokenizer:
    """Text from tokens as they come. Its pieces hold whole characters, and join to the whole text."""

    def __init__(self, tokenizer: tokenizers.Tokenizer, skipped: Collection[int]) -> None:
        """`skipped` are the ids that give no text."""
        self._tokenizer, self._skipped = tokenizer, skipped
        self._stream = DecodeStream(skip_special_tokens=False)
        self._ids: list[int] = []
        self._emitted = 0  # characters

    def feed(self, ids: Iterable[int], last: bool) -> str:
        new = [each for each in ids if each not in self._skipped]
        self._ids += new
        if last:  # a stream would hold back the bytes of an unfinished character for ever
            return self._tokenizer.decode(self._ids, skip_special_tokens=False)[self._emitted :]
        piece = "".join(self._stream.step(self._tokenizer, each) or "" for each in new)
        self._emitted += len(piece)
        return piece
