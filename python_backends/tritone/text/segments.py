"""A whole text as segments, each with its reading, its written form and its pauses."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping

from tritone.text import languages, markup
from tritone.text.characters import CLOSERS
from tritone.text.detect import detect
from tritone.text.normalize import read
from tritone.text.pronunciation import Pronunciations
from tritone.text.reading import Reading
from tritone.text.split import cut
from tritone.text.types import Segment, no_segments

# XTTS may say a closing full stop aloud in these languages, and may invent speech if no mark is left.
_SPEAKS_FULL_STOP = {"fr", "it", "pt"}
_FULL_STOP = re.compile(rf"(?<![.])\.(?=[ {CLOSERS}]{{0,4}}$)")


def language_of(text: str, language: str, likely: Collection[str] = languages.LIMITS) -> str:
    code = languages.code_of(language)
    return detect(text, likely) if code == languages.AUTO else code


def segments(
    text: str,
    code: str,
    pronunciations: Mapping[str, str] | None = None,
    fits: Callable[[str], bool] = lambda reading: True,
) -> list[Segment]:
    """A segment is within its language's limit, and is made shorter until it `fits`.

    Its reading is in lower case, but for a few German words.
    """
    listed = Pronunciations(pronunciations) if pronunciations else None
    passages, last_pause = markup.passages(text)
    found: list[Segment] = []
    for passage, pause in passages:
        pause_before = pause if not found else 0.0
        if found:
            found[-1] = found[-1]._replace(pause=max(pause, found[-1].pause))
        for spoken, written in _parts(passage, read(passage, code, listed), code, fits):
            found.append(Segment(spoken, " ".join(written.split()), 0.0, pause_before))
            pause_before = 0.0
    if not found:
        raise no_segments(text)
    if last_pause:
        found[-1] = found[-1]._replace(pause=last_pause)
    return found


def _parts(
    passage: str, reading: Reading, code: str, fits: Callable[[str], bool]
) -> Iterator[tuple[str, str]]:
    """Each segment's reading, and its part of the passage."""
    text, start = reading.text, 0
    held, written_start = "", 0  # a segment waits here, to take the punctuation that may follow it
    while start < len(text):
        limit = languages.LIMITS[code]
        while True:
            end = cut(text, reading.shape, start, limit)
            spoken = text[start:end].strip()
            if code in _SPEAKS_FULL_STOP:
                spoken = _FULL_STOP.sub(";", spoken)
            if fits(spoken) or end - start == 1:
                break
            limit = (end - start) * 3 // 4
        if any(map(str.isalnum, spoken)):
            if held:
                written_end = reading.written_at(start - (text[start - 1] == " "))
                yield held, passage[written_start:written_end]
                written_start = written_end
            held = spoken
        start = end + (text[end : end + 1] == " ")
    if held:
        yield held, passage[written_start:]
