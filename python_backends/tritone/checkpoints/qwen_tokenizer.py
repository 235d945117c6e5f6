"""Qwen2's text tokenizer."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path

import tokenizers
from tokenizers import AddedToken, pre_tokenizers

from tritone.checkpoints import bpe
from tritone.core.errors import CheckpointError

_CHAT = ("<|im_start|>", "<|im_end|>")
_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_LONG_TEXT = 5000  # characters


class QwenTokenizer:
    def __init__(self, folder: Path, extra: Sequence[str] = ()) -> None:
        """`extra` are special tokens in the order of their ids. Any that the files lack follow their last."""
        self._bpe, settings = bpe.read(folder, _prepare), bpe.settings(folder)
        listed = {int(number): token for number, token in settings.get("added_tokens_decoder", {}).items()}
        for number, token in sorted(listed.items()):
            if self._bpe.token_to_id(token["content"]) is None:
                self._bpe.add_tokens([AddedToken(token["content"], special=bool(token.get("special")))])
            if self._bpe.token_to_id(token["content"]) != number:
                raise CheckpointError(f"the files in {folder} disagree on the id of {token['content']!r}")
        eos = settings.get("eos_token") or "<|endoftext|>"
        eos = eos if isinstance(eos, str) else eos["content"]
        if missing := [name for name in (*_CHAT, eos) if self._bpe.token_to_id(name) is None]:
            raise CheckpointError(f"the tokenizer in {folder} lacks {', '.join(missing)}")
        self._bpe.add_special_tokens([*_CHAT, eos, *extra])
        added = self._bpe.get_added_tokens_decoder()
        self._ids = {token.content: number for number, token in added.items()}
        self._names = re.compile(f"({'|'.join(map(re.escape, sorted(self._ids, key=len, reverse=True)))})")
        self._skipped = {number for number, token in added.items() if token.special}
        self._bpe.add_special_tokens(list(self._ids))  # so that a user's "<think>" stays text as well
        self.eos = self._ids[eos]
        self.size: int = max(self._bpe.get_vocab_size(False), max(added) + 1)

    def special(self, name: str) -> int:
        return self._ids[name]

    def encode(self, text: str) -> list[int]:
        """A user's text, in which a special token's name is only characters."""
        if len(text) > _LONG_TEXT:  # `encode` keeps the GIL
            return self._bpe.encode_batch([text], add_special_tokens=False)[0].ids
        return self._bpe.encode(text, add_special_tokens=False).ids

    def spelling(self, text: str) -> list[str]:
        """The part of `text` in each of its tokens. A character that takes several goes with the first."""
        ends = [end for _, end in self._bpe.encode(text, add_special_tokens=False).offsets]
        return [text[start:end] for start, end in itertools.pairwise([0, *ends[:-1], len(text)])]

    def template(self, markup: str) -> list[int]:
        """Our own text, in which such a name is the token."""
        ids: list[int] = []
        for number, part in enumerate(self._names.split(markup)):
            ids += [self._ids[part]] if number % 2 else self.encode(part)
        return ids

    def detokenizer(self) -> bpe.Detokenizer:
        """It drops special tokens, and the unused ids that round the model's vocabulary up."""
        return bpe.Detokenizer(self._bpe, self._skipped)


def _prepare(tokenizer: tokenizers.Tokenizer, _settings: bpe.Settings) -> None:
    tokenizer.normalizer = tokenizers.normalizers.NFC()
    words = pre_tokenizers.Split(tokenizers.Regex(_WORDS), "isolated")
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [words, pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)]
    )
