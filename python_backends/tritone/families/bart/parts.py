"""Where to cut a text that is longer than the encoder."""

import bisect
import math
import re
from collections.abc import Iterator

from tokenizers import Encoding

from tritone.text.characters import CLOSERS

_MAX_FILL = 0.9  # parts are planned no fuller than this, which leaves every cut room to find a boundary
_TOLERANCE = 0.25  # how far a part may differ from an even split

# The full stop after an initial or a short capitalised word, such as Dr. or Prof., may end no sentence.
_STOP = r"\.(?<!\b\w\.)(?<!\b[A-Z]\w\.)(?<!\b[A-Z]\w\w\.)(?<!\b[A-Z]\w\w\w\.)"
_END = rf"[.!?…؟।。！？][{CLOSERS}]{{0,3}}+"
_BOUNDARIES = [  # from the best to the worst
    re.compile(boundary)
    for boundary in (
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
    count = math.ceil(left / (_MAX_FILL * room))
    even_length = left / count
    shortest = max(math.ceil(even_length * (1 - _TOLERANCE)), left - (count - 1) * room)
    longest = min(math.ceil(even_length * (1 + _TOLERANCE)), room)
    # Byte-level tokens can divide a character, and then they share its span.
    places = {
        at: token
        for token in range(start + shortest, start + longest + 1)
        if (at := _span(encoding, token)[0]) >= _span(encoding, token - 1)[1]
    }
    offsets, tokens = list(places), list(places.values())
    if not tokens:
        return start + longest
    for boundary in _BOUNDARIES:
        ends = (match.end() for match in boundary.finditer(text, max(offsets[0] - 1, 0), offsets[-1]))
        if found := [tokens[bisect.bisect_left(offsets, end)] for end in ends]:
            tokens = found
            break
    return min(tokens, key=lambda token: abs(token - start - even_length))


def _span(encoding: Encoding, token: int) -> tuple[int, int]:
    """A token's characters. Looked up one by one, since listing all offsets would hold the GIL."""
    span: tuple[int, int] | None = encoding.token_to_chars(token)
    assert span is not None
    return span
