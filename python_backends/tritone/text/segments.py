"""A whole text as segments, each with its reading, its written form and its pauses."""

import itertools
import re
from collections.abc import Callable, Collection, Iterator, Mapping

from tritone.core.errors import InvalidArgumentError, quoted
from tritone.core.tensors import Array
from tritone.text import languages, limits, markup, say_as
from tritone.text.characters import CLOSERS
from tritone.text.detect import detect
from tritone.text.markup import Passage
from tritone.text.normalize import read
from tritone.text.pronunciation import Pronunciations
from tritone.text.reading import READ, Reading, Replacement
from tritone.text.split import cut
from tritone.text.types import Segment, no_segments

# A reading's tokens in a language, or None if they are too many for one segment.
Tokenize = Callable[[str, str], Array | None]

# XTTS may say a closing full stop aloud in these languages, and may invent speech if no mark is left.
_SPEAKS_FULL_STOP = {"fr", "it", "pt"}
_FULL_STOP = re.compile(rf"(?<![.])\.(?=[ {CLOSERS}]{{0,4}}$)")
_OTHER_LIMIT = 250  # characters in a segment of a language that XTTS-v2 lacks
_SLICE = 4000  # characters of a long passage that are read at once
_CARRIED = 1000
# Where a slice can end with no change to the reading, and failing that, between any words.
_SLICE_ENDS = [
    re.compile(f"(?s).*(?:{end})") for end in (r"[^\W\d]{5}(?= [a-zß-ÿа-я]{4})|[。！？\n]", r"\S(?= )")
]


def language_of(text: str, language: str, available: Collection[str] | None = None) -> str:
    """The code to read the text by. `available` are a checkpoint's languages; without one, any will do."""
    code = code_of(language, available)
    if code != languages.AUTO:
        return code
    return code_of(detect(markup.untagged(text), available or languages.LIMITS), available)


def code_of(language: str, available: Collection[str] | None) -> str:
    name = language.lower().replace("_", "-")
    base = name.partition("-")[0]
    if available is None:
        return base if base not in languages.LIMITS and _is_in_cldr(base) else languages.code_of(language)
    if name in available or (base in available and base not in languages.LIMITS):
        return name if name in available else base
    if base in available or base == languages.AUTO:
        return languages.code_of(language)
    spoken = ", ".join(available) or "no language"
    if base in languages.LIMITS:
        tag = "zh-cn" if base == "zh" else base
        raise InvalidArgumentError(
            f"this checkpoint cannot speak language '{base}': its vocabulary has no [{tag}]; it has {spoken}"
        )
    raise InvalidArgumentError(f"language {quoted(language)} is not supported; use {spoken} or auto")


def _is_in_cldr(code: str) -> bool:
    if not re.fullmatch("[a-z]{2,3}", code):
        return False
    from babel import localedata

    return bool(localedata.exists(code))


def segments(text: str, code: str, pronunciations: Mapping[str, str] | None = None) -> list[Segment]:
    """A segment is within its language's limit. Its reading is in lower case, but for a few German words."""
    return list(itertools.chain.from_iterable(in_steps(text, code, pronunciations)))


def in_steps(
    text: str,
    code: str,
    pronunciations: Mapping[str, str] | None = None,
    tokenize: Tokenize = lambda reading, code: Segment().tokens,
    available: Collection[str] | None = None,
) -> Iterator[list[Segment]]:
    """`segments`, a few or none at a time, so that a long text's caller can do other work or give up.

    A segment is made shorter until `tokenize` takes it.
    """
    listed = Pronunciations(pronunciations, len(text)) if pronunciations else None
    passages, last_pause = yield from markup.in_steps(text)
    held: list[Segment] = []  # the last segment waits to learn its pause
    characters = 0
    for passage in passages:
        pause_before = 0.0 if held else passage.pause_before
        if held:
            held[0] = held[0]._replace(pause=max(passage.pause_before, held[0].pause))
        own = code_of(passage.style.language, available) if passage.style.language else languages.AUTO
        for found in _passage(passage, code if own == languages.AUTO else own, listed, tokenize):
            characters += sum(len(segment.reading) for segment in found)
            limits.check_reading(characters, len(text))
            if found and pause_before:
                found[0], pause_before = found[0]._replace(pause_before=pause_before), 0.0
            found = held + found
            held = found[-1:]
            yield found[:-1]
    if not held:
        raise no_segments(text)
    yield [held[0]._replace(pause=last_pause)] if last_pause else held


def _passage(
    passage: Passage, code: str, listed: Pronunciations | None, tokenize: Tokenize
) -> Iterator[list[Segment]]:
    """Its segments, a slice at a time. A slice's last segment is read again with the next, which fills it."""
    text, (voice, _, rate) = passage.text, passage.style
    spans = list(say_as.replacements(passage, code))[::-1] if passage.spans else []
    start = end = 0
    given: list[Replacement] = []
    while end < len(text):
        end = _slice_end(text, end)
        given = [span for span in given if span.start >= start]
        while spans and spans[-1].start < end:
            given.append(spans.pop())
            end = max(end, given[-1].end)
        fixed = [Replacement(span.start - start, span.end - start, span.words) for span in given]
        piece = text[start:end]
        parts = list(_parts(read(piece, code, listed, fixed), code, tokenize))
        edges = [*(at for _, _, at, _ in parts), len(piece)]
        if end < len(text) and parts and parts[-1][3] and len(piece) - edges[-2] <= _CARRIED:
            del parts[-1], edges[-1]
        yield [
            Segment(spoken, " ".join(piece[first:last].split()), tokens=tokens, voice=voice, rate=rate)
            for (spoken, tokens, _, _), (first, last) in zip(parts, itertools.pairwise(edges), strict=True)
        ]
        start += edges[-1]
        start += text[start : start + 1] == " "
        end = max(start, end)


def _slice_end(text: str, start: int) -> int:
    stop = start + _SLICE
    if len(text) <= stop:
        return len(text)
    found = (pattern.match(text, stop - _SLICE // 2, stop) for pattern in _SLICE_ENDS)
    return next((match.end() for match in found if match), stop)


def _parts(reading: Reading, code: str, tokenize: Tokenize) -> Iterator[tuple[str, Array, int, bool]]:
    """Each segment's reading and tokens, where it begins as written, and whether that is outside any number.

    What has no words is no segment: as written, it stays with the one before it.
    """
    text, start, first, base = reading.text, 0, True, code.partition("-")[0]
    while start < len(text):
        limit = languages.LIMITS.get(base, _OTHER_LIMIT)
        while True:
            end = cut(text, reading.shape, start, limit)
            spoken = text[start:end].strip()
            if base in _SPEAKS_FULL_STOP:
                spoken = _FULL_STOP.sub(";", spoken)
            tokens = tokenize(spoken, code) if any(map(str.isalnum, spoken)) else Segment().tokens
            if tokens is not None or end - start == 1:
                break
            limit = (end - start) * 3 // 4
        if tokens is not None and any(map(str.isalnum, spoken)):
            at = 0 if first else reading.written_at(start - (text[start - 1] == " "))
            yield spoken, tokens, at, first or reading.shape[start - 1] != READ
            first = False
        start = end + (text[end : end + 1] == " ")
