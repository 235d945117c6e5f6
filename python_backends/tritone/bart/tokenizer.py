"""Text to the encoder's sources, and the decoder's tokens to text."""

import json
from pathlib import Path

import numpy as np
import tokenizers

from tritone.bart import parts
from tritone.errors import CheckpointError, InvalidArgumentError
from tritone.tensors import Array

_SPECIAL = ("<s>", "</s>", "<pad>", "<unk>", "<mask>")


class Tokenizer:
    def __init__(self, folder: Path, positions: int, vocab: int) -> None:
        try:
            self._bpe = _read(folder)
        except Exception as error:  # the library raises no narrower kind
            raise CheckpointError(
                f"{folder} needs a readable tokenizer.json, or vocab.json and merges.txt: {error}"
            ) from None
        self._bpe.no_padding()
        self._bpe.no_truncation()
        self._bpe.post_processor = None
        ids = self._bpe.get_vocab()
        if not {"<s>", "</s>"} <= ids.keys():
            raise CheckpointError(f"the tokenizer in {folder} lacks <s> or </s>")
        self._bpe.add_special_tokens([token for token in _SPECIAL if token in ids])
        # A "</s>" in a text is four characters. As a token, bart-large-cnn's <mask> has no embedding at all.
        self._bpe.encode_special_tokens = True
        special = {number for number, token in self._bpe.get_added_tokens_decoder().items() if token.special}
        if (highest := max(set(ids.values()) - special)) >= vocab:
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

    def decode(self, ids: Array, finished: bool = True) -> str:
        """Unless `finished`, only the text that no later token can change."""
        text: str = self._bpe.decode(ids.tolist(), skip_special_tokens=True)
        return text if finished else text.rstrip("\ufffd")  # perhaps the first bytes of a character


def _read(folder: Path) -> tokenizers.Tokenizer:
    """Python opens the files, since the library takes no path that is not UTF-8."""
    if (whole := folder / "tokenizer.json").exists():
        return tokenizers.Tokenizer.from_buffer(whole.read_bytes())
    lines = (folder / "merges.txt").read_text("utf-8").splitlines()
    pairs = (line.split(" ") for line in lines if line and not line.startswith("#version"))
    merges = [(left, right) for left, right in pairs]
    bpe = tokenizers.Tokenizer(tokenizers.models.BPE(_json(folder / "vocab.json"), merges))
    settings = _json(file) if (file := folder / "tokenizer_config.json").exists() else {}
    bpe.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(bool(settings.get("add_prefix_space")))
    bpe.decoder = tokenizers.decoders.ByteLevel()
    return bpe


def _json(file: Path) -> dict[str, int]:
    return dict(json.loads(file.read_bytes()))
