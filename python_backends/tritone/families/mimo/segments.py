"""A text as segments, and the markup that MiMo-Audio cannot follow."""

import itertools
import re
from collections.abc import Iterator

from tritone.core.errors import InvalidArgumentError, NotFoundError, quoted
from tritone.text import verbatim
from tritone.text.markup import Passage
from tritone.text.tags import Style
from tritone.text.types import Segment

CHINESE = re.compile("[\u4e00-\u9fff]")


def segments(text: str) -> list[Segment]:
    return list(itertools.chain.from_iterable(in_steps(text)))


def in_steps(text: str) -> Iterator[list[Segment]]:
    return verbatim.in_steps(text, _language_of)


def _language_of(passage: Passage) -> str:
    _check(passage.style)
    return "zh" if CHINESE.search(passage.text) else "en"


def _check(style: Style) -> None:
    if style.voice:
        raise NotFoundError(
            f"<voice name={quoted(style.voice)}> is not one of MiMo-Audio's, which has no named voices; "
            "send a recording as reference_audio, or describe a voice in instruction"
        )
    if style.rate != 1:
        raise InvalidArgumentError("MiMo-Audio takes no <prosody rate>; ask for another pace in instruction")
    if re.split("[-_]", style.language.lower())[0] not in ("", "en", "zh"):
        raise InvalidArgumentError(
            f"xml:lang {quoted(style.language)} is not supported by MiMo-Audio; use en or zh"
        )
