"""Text to segments of token ids."""

import itertools
import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import lru_cache

import numpy as np
import tokenizers

from tritone.core.errors import CheckpointError
from tritone.core.tensors import Array
from tritone.families.xtts.checkpoint.config import Config
from tritone.families.xtts.checkpoint.files import Files
from tritone.text import segments
from tritone.text.normalize import read
from tritone.text.romanize import romanize
from tritone.text.types import Segment

_CACHED_WORDS = 16_384
_LANGUAGE_TAG = re.compile(r"\[([a-z]{2,3}(?:[-_][a-z0-9]{2,8})?)\]")
# For a vocabulary that lacks them, these have a better fallback than their nearest ASCII.
_FALLBACKS = {"—": ", ", "–": ", ", "/": " ", "´": "'"} | dict.fromkeys("«»‹›¿¡", "")


class Tokenizer:
    def __init__(self, files: Files, config: Config) -> None:
        try:
            self._bpe = tokenizers.Tokenizer.from_buffer(files.vocab.read_bytes())
        except ValueError as error:
            raise CheckpointError(f"{files.vocab} is not a vocabulary: {error}") from None
        # Auralis saves other values for these, and the model was trained with Coqui's.
        self._bpe.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
        self._bpe.no_padding()
        self._bpe.no_truncation()
        self._max_tokens = config.max_text_tokens
        ids: dict[str, int] = self._bpe.get_vocab()
        if missing := [token for token in ("[START]", "[STOP]", "[SPACE]") if token not in ids]:
            raise CheckpointError(f"{files.vocab} is not an XTTS vocabulary: it lacks {', '.join(missing)}")
        self.size, self.start, self.stop = max(ids.values()) + 1, ids["[START]"], ids["[STOP]"]
        self._tags = _language_tags(ids)
        self.languages = list(self._tags)
        self._spaced_word = lru_cache(_CACHED_WORDS)(self._encode_spaced)  # no token crosses a space
        self._characters = {" ", *(token for token in ids if len(token) == 1)}
        read("", "en")  # compiles the default language's rules, which no request should wait for

    def segments(
        self, text: str, language: str, pronunciations: Mapping[str, str] | None = None
    ) -> list[Segment]:
        return list(itertools.chain.from_iterable(self.in_steps(text, language, pronunciations)))

    def in_steps(
        self, text: str, language: str, pronunciations: Mapping[str, str] | None = None
    ) -> Iterator[list[Segment]]:
        code = segments.language_of(text, language, self._tags)
        return segments.in_steps(text, code, pronunciations, self._fitting, self._tags)

    def _fitting(self, reading: str, code: str) -> Array | None:
        tokens = self._encode(reading, code)
        return tokens if len(tokens) <= self._max_tokens else None

    def spelling(self, tokens: Array) -> list[str]:
        """The letters that each token stands for. A language's tag has none."""
        names = (self._bpe.id_to_token(token) or "[]" for token in tokens.tolist())
        return [" " if name == "[SPACE]" else "" if name[0] + name[-1] == "[]" else name for name in names]

    def _encode(self, reading: str, code: str) -> Array:
        base = code.partition("-")[0]
        text = romanize(reading, base)
        if not self._characters.issuperset(text):
            fallbacks = {ord(lacking): self._fallback(lacking) for lacking in set(text) - self._characters}
            text = " ".join(text.translate(fallbacks).split()).replace(" ,", ",")
        ids: list[int] = []
        for word in text.split(" "):
            ids += self._spaced_word(word)
        ids[0] = self._tags[code if code in self._tags else base]  # in place of the first word's space
        return np.array(ids, np.int32)

    def _encode_spaced(self, word: str) -> list[int]:
        return self._bpe.encode(f"[SPACE]{word}", add_special_tokens=False).ids

    def _fallback(self, character: str) -> str:
        """A letter without its accents, or else the nearest that the vocabulary has."""
        from anyascii import anyascii

        base = unicodedata.normalize("NFD", character)[0]
        nearest = base if base in self._characters else _FALLBACKS.get(character, anyascii(character).lower())
        return "".join(known for known in nearest if known in self._characters)


def _language_tags(ids: Mapping[str, int]) -> dict[str, int]:
    """By language code. A tag with a region also stands for its language, if no other tag does."""
    names = (match[1] for match in map(_LANGUAGE_TAG.fullmatch, ids) if match)
    tags: dict[str, int] = {}
    for name in sorted(names, key=lambda name: (name[:2], name != "zh-cn", name)):
        code = name.replace("_", "-")
        base = code.partition("-")[0]
        tags[code if base in tags else base] = ids[f"[{name}]"]
    return tags
