"""Text to segments of token ids."""

import unicodedata
from collections.abc import Mapping
from functools import lru_cache

import numpy as np
import tokenizers

from tritone.core.errors import CheckpointError, InvalidArgumentError
from tritone.core.tensors import Array
from tritone.families.xtts.checkpoint.config import Config
from tritone.families.xtts.checkpoint.files import Files
from tritone.text import segments
from tritone.text.languages import LIMITS
from tritone.text.normalize import read
from tritone.text.romanize import romanize
from tritone.text.types import Segment

_CACHED_WORDS = 16_384
_TAGS = {code: "[zh-cn]" if code == "zh" else f"[{code}]" for code in LIMITS}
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
        self._tags = {code: ids[tag] for code, tag in _TAGS.items() if tag in ids}
        self.languages = list(self._tags)
        self._spaced_word = lru_cache(_CACHED_WORDS)(self._encode_spaced)  # no token crosses a space
        self._characters = {" ", *(token for token in ids if len(token) == 1)}
        read("", "en")  # compiles the default language's rules, which no request should wait for

    def segments(
        self, text: str, language: str, pronunciations: Mapping[str, str] | None = None
    ) -> list[Segment]:
        code = segments.language_of(text, language, self._tags)
        if code not in self._tags:
            raise InvalidArgumentError(
                f"this checkpoint cannot speak language '{code}': its vocabulary has no {_TAGS[code]}; "
                f"it has {', '.join(self._tags) or 'no language'}"
            )
        tokens: dict[str, Array] = {}

        def fits(reading: str) -> bool:
            if reading not in tokens:
                tokens[reading] = self._encode(reading, code)
            return len(tokens[reading]) <= self._max_tokens

        found = segments.segments(text, code, pronunciations, fits)
        return [segment._replace(tokens=tokens[segment.reading]) for segment in found]

    def spelling(self, tokens: Array) -> list[str]:
        """The letters that each token stands for. A language's tag has none."""
        names = (self._bpe.id_to_token(token) or "[]" for token in tokens.tolist())
        return [" " if name == "[SPACE]" else "" if name[0] + name[-1] == "[]" else name for name in names]

    def _encode(self, reading: str, code: str) -> Array:
        text = romanize(reading, code)
        if not self._characters.issuperset(text):
            fallbacks = {ord(lacking): self._fallback(lacking) for lacking in set(text) - self._characters}
            text = " ".join(text.translate(fallbacks).split()).replace(" ,", ",")
        ids: list[int] = []
        for word in text.split(" "):
            ids += self._spaced_word(word)
        ids[0] = self._tags[code]  # in place of the first word's space
        return np.array(ids, np.int32)

    def _encode_spaced(self, word: str) -> list[int]:
        return self._bpe.encode(f"[SPACE]{word}", add_special_tokens=False).ids

    def _fallback(self, character: str) -> str:
        """A letter without its accents, or else the nearest that the vocabulary has."""
        from anyascii import anyascii

        base = unicodedata.normalize("NFD", character)[0]
        nearest = base if base in self._characters else _FALLBACKS.get(character, anyascii(character).lower())
        return "".join(known for known in nearest if known in self._characters)
