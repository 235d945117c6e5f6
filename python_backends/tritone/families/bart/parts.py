"""Where to cut a text that is longer than the encoder."""

import bisect
import math
import re
from collections.abc import Iterator

from tokenizers import Encoding

from tritone.text.characters import CLOSERS

_FULLEST = 0.9  # parts are planned no fuller than this, which leaves every cut room to find a boundary
_LEEWAY = 0.25  # how far a part may differ from an even share

# The full stop after an initial or a short capitalised word, such as Dr. or Prof., may end no sentence.
_STOP = r"\.(?<!\b\w\.)(?<!\b[A-Z]\w\.)(?<!\b[A-Z]\w\w\.)(?<!\b[A-Z]\w\w\w\.)"
_END = rf"[.!?…؟।。！？][{CLOSERS}]{{0,3}}+"
_PLACES = [  # from the best to the worst
    re.compile(place)
    for place in (
        rf"{_END}[ \t\r]*+\n[ \t\r]*+\n",
        rf"(?:{_STOP}|[!?…؟।])[{CLOSERS}]{{0,3}}+(?:[ \t\r]*+\n|(?=\s++[^a-zß-ÿа-я\d]))"
        r"|[。！？][”’）」』]{0,3}+",
        rf"{_END}(?=\s)|\n",
        r"[,;:،](?=\s)|[，、；]",
        r"\S(?=\s)",
    )
]


def split(text: str, encoding: Encoding, room: int) -> Iterator[tuple[int, int]]:
    """The first token and the end of each part. A part that would be only white space is left out."""
    start, total = 0, len(encoding)
    while start < total:
        stop = total if total - start <= room else _cut(text, encoding, start, room)
        if text[_span(encoding, start)[0] : _span(encoding, stop - 1)[1]].strip():
            yield start, stop
        start = stop


def _cut(text: str, encoding: Encoding, start: int, room: int) -> int:
    left = len(encoding) - start
    count = math.ceil(left / (_FULLEST * room))
    share = left / count
    shortest = max(math.ceil(share * (1 - _LEEWAY)), left - (count - 1) * room)
    longest = min(math.ceil(share * (1 + _LEEWAY)), room)
    # Byte-level tokens can divide a character, and then they share its span.
    places = {
        at: token
        for token in range(start + shortest, start + longest + 1)
        if (at := _span(encoding, token)[0]) >= _span(encoding, token - 1)[1]
    }
    offsets, tokens = list(places), list(places.values())
    if not tokens:
        return start + longest
    for place in _PLACES:
        ends = (match.end() for match in place.finditer(text, max(offsets[0] - 1, 0), offsets[-1]))
        if found := [tokens[bisect.bisect_left(offsets, end)] for end in ends]:
            tokens = found
            break
    return min(tokens, key=lambda token: abs(token - start - share))


def _span(encoding: Encoding, token: int) -> tuple[int, int]:
    """Asked one by one, since the list of all offsets would hold the GIL for long."""
    span: tuple[int, int] | None = encoding.token_to_chars(token)
    assert span is not None
    return span
