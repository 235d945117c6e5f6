"""Text to the encoder's sources, and the decoder's tokens to text."""

from pathlib import Path

import numpy as np
import tokenizers

from tritone.checkpoints import bpe
from tritone.core.errors import CheckpointError, InvalidArgumentError
from tritone.core.tensors import Array
from tritone.families.bart import parts

_SPECIAL = ("<s>", "</s>", "<pad>", "<unk>", "<mask>")


class Tokenizer:
    def __init__(self, folder: Path, positions: int, vocab: int) -> None:
        self._bpe = bpe.read(folder, _prepare)
        ids = self._bpe.get_vocab()
        if not {"<s>", "</s>"} <= ids.keys():
            raise CheckpointError(f"the tokenizer in {folder} lacks <s> or </s>")
        # A "</s>" in a text is four characters. As a token, bart-large-cnn's <mask> has no embedding at all.
        self._bpe.add_special_tokens([token for token in _SPECIAL if token in ids])
        added = self._bpe.get_added_tokens_decoder()
        self._special = {number for number, token in added.items() if token.special}
        if (highest := max(set(ids.values()) - self._special)) >= vocab:
            raise CheckpointError(f"the tokenizer in {folder} has the id {highest}; the model has {vocab}")
        self._start, self._end, self._room = ids["<s>"], ids["</s>"], positions - 2

    def sources(self, text: str) -> list[Array]:
        """One source if the text fits the encoder, and otherwise one for each of its parts."""
        if not text or text.isspace():
            raise InvalidArgumentError("text is empty")
        [encoding] = self._bpe.encode_batch([text], add_special_tokens=False)  # `encode` keeps the GIL
        ids = encoding.ids
        return [
            np.array([self._start, *ids[start:stop], self._end], np.int32)
            for start, stop in parts.split(text, encoding, self._room)
        ]

    def detokenizer(self) -> bpe.Detokenizer:
        return bpe.Detokenizer(self._bpe, self._special)


def _prepare(tokenizer: tokenizers.Tokenizer, settings: bpe.Settings) -> None:
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(bool(settings.get("add_prefix_space")))
