"""Each language's words for numbers, symbols and abbreviations. A language is loaded on first use."""

import importlib
from functools import cache
from typing import TYPE_CHECKING

from tritone.core.errors import InvalidArgumentError, quoted

if TYPE_CHECKING:
    from tritone.text.languages.base import Language

AUTO = "auto"
# Past this many characters, XTTS tends to cut a segment's audio short.
LIMITS = {"ar": 166, "cs": 186, "de": 253, "en": 250, "es": 239, "fr": 273, "hi": 150, "hu": 224, "it": 213}
LIMITS |= {"ja": 71, "ko": 95, "nl": 251, "pl": 224, "pt": 203, "ru": 182, "tr": 226, "zh": 82}


def code_of(language: str) -> str:
    """`en-GB` and `EN` are both `en`."""
    code = language.lower().replace("_", "-").partition("-")[0]
    if code not in LIMITS and code != AUTO:
        raise InvalidArgumentError(
            f"language {quoted(language)} is not supported; use {', '.join(LIMITS)} or auto"
        )
    return code


@cache
def load(code: str) -> "Language":
    if (base := code.partition("-")[0]) not in LIMITS:
        return importlib.import_module(f"{__name__}.other").OtherLanguage(base)
    code = base
    return importlib.import_module(f"{__name__}.{code}").LANGUAGE
