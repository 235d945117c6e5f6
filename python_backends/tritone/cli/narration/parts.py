"""A document as parts: each is one request, and the unit in which progress is saved."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from tritone.cli.narration.document import BREAK, Document, has_words
from tritone.cli.narration.rows import Row
from tritone.cli.narration.subtitles import Cue
from tritone.text.resolve import Resolver, is_unfinished

PARAGRAPH_PAUSE = 0.6  # the server's own, which it leaves out after a request's last paragraph
CHAPTER_PAUSE = 1.5

_PART_BYTES = 1000  # about a minute of speech; UTF-8 bytes tell that better than characters do
_LONGEST_PARAGRAPH = 2000
_CLOSERS = r"[\"'”’»«“)\]」』]*+"
_OUTSIDE_TAGS = r"(?![^<>]{0,40}>)"
# Best first. Only the server knows abbreviations, so a full stop counts only after a long word in lower case.
_CUTS = [
    re.compile(cut + _OUTSIDE_TAGS)
    for cut in (
        rf"(?:[!?।؟]|\b[^\W\d_A-ZÀ-ÞА-Я]{{7,}}\.){_CLOSERS}\s(?![\da-zß-ÿа-я])|[。！？]++{_CLOSERS}",
        rf"(?<!\d)(?:[,;:،]{_CLOSERS}\s|[，、；])",
        r"(?<=[^\W\d_]{4})\s(?=[^\W\d_]{4})",
        r"\s",
        r"(?<=[^\W\d_])(?=[^\W\d_])",
    )
]
_ENDS_IN_BREAK = re.compile(f"{BREAK.pattern}$", re.IGNORECASE)
_WITHIN = re.compile(r"\s++|(?<=[。！？，、；”’」』])(?=\S)")  # a long paragraph's places to cut
_GAP = "\n\n"  # between paragraphs
_OPENING = 64  # characters by which an earlier part is looked up


class Part(NamedTuple):
    text: str
    pause: float  # seconds of silence before it
    chapter: str | None  # the title of the chapter that it starts
    cue: Cue | None = None  # the subtitle that says when it is heard
    row: Row | None = None  # the row whose file it is in


def split(document: Document, spoken: Collection[str] = ()) -> list[Part]:
    """The texts in `spoken`, which are an earlier run's parts, stay parts wherever an edit has moved them."""
    chapters = [chapter for chapter in document.chapters if any(map(has_words, chapter.paragraphs))]
    cuts = [list(_packed(chapter.paragraphs)) for chapter in chapters]
    if set(spoken) - {text for cut in cuts for text, _ in cut}:
        by_opening: dict[str, list[str]] = {}
        for text in sorted(spoken, key=len, reverse=True):
            by_opening.setdefault(_opening(text, 0), []).append(text)
        cuts = [
            cut if all(text in spoken for text, _ in cut) else list(_around(chapter.paragraphs, by_opening))
            for chapter, cut in zip(chapters, cuts, strict=True)
        ]
    parts: list[Part] = []
    for chapter, [(first, _), *rest] in zip(chapters, cuts, strict=True):
        parts.append(Part(first, CHAPTER_PAUSE if parts else 0, chapter.title))
        for text, continues in rest:
            parts.append(Part(text, 0 if continues else paragraph_pause(parts[-1].text, text), None))
    return list(_in_context(parts))


def _in_context(parts: list[Part]) -> Iterator[Part]:
    """Each is a request of its own, so it begins with any <voice> or other markup that is still open."""
    resolver = Resolver()
    for part in parts:
        yield part._replace(text=resolver.reopened() + part.text)
        resolver.resolve(part.text)


def paragraph_pause(before: str, after: str) -> float:
    """A break at either side takes the pause's place."""
    return 0 if BREAK.match(after) or _ENDS_IN_BREAK.search(before) else PARAGRAPH_PAUSE


def _packed(paragraphs: Iterable[str], continues: bool = False) -> Iterator[tuple[str, bool]]:
    """Each part's text, and whether it continues a paragraph."""
    texts: list[str] = []
    size, spoken = 0, False
    for paragraph in paragraphs:
        for number, piece in enumerate(filter(None, _pieces(paragraph))):
            words, length = has_words(piece), len(piece.encode("utf-8", "replace"))
            if number or (spoken and words and size + length > _PART_BYTES):
                yield _GAP.join(texts), continues
                texts, size, spoken, continues = [], 0, False, bool(number)
            texts.append(piece)
            size, spoken = size + length, spoken or words
    if texts:
        yield _GAP.join(texts), continues


def _around(paragraphs: list[str], by_opening: dict[str, list[str]]) -> Iterator[tuple[str, bool]]:
    """As `_packed`, but only what lies between the earlier parts is packed."""
    paragraphs = list(filter(None, map(str.strip, paragraphs)))
    text = _GAP.join(paragraphs)
    starts, ends = _edges(paragraphs)
    kept: list[tuple[int, int]] = []
    done = 0
    for start in starts:
        for earlier in by_opening.get(_opening(text, start), ()) if start >= done else ():
            if (end := start + len(earlier)) in ends and text.startswith(earlier, start):
                # A break needs words in its request, so it takes the next part with it.
                if has_words(between := text[done:start]) or not between.strip():
                    kept.append((start, done := end))
                break
    if kept and text[done:] and not has_words(text[done:]):
        kept.pop()
    done = 0
    for start, end in [*kept, (len(text), len(text))]:
        yield from _packed(text[done:start].split(_GAP), not text.startswith(_GAP, done))
        if start < end:
            yield text[start:end], not text.endswith(_GAP, 0, start)
        done = end


def _edges(paragraphs: list[str]) -> tuple[list[int], set[int]]:
    """Where a part can start and end in the joined paragraphs."""
    starts, ends, at = [], set(), 0
    for paragraph in paragraphs:
        starts.append(at)
        for gap in _WITHIN.finditer(paragraph) if len(paragraph) > _LONGEST_PARAGRAPH else ():
            ends.add(at + gap.start())
            starts.append(at + gap.end())
        ends.add(at + len(paragraph))
        at += len(paragraph) + len(_GAP)
    return starts, ends


def _opening(text: str, start: int) -> str:
    return text[start : start + _OPENING].partition("\n")[0]


def _pieces(paragraph: str) -> Iterator[str]:
    start = 0
    while len(paragraph) - start > _LONGEST_PARAGRAPH:
        low, high = start + _LONGEST_PARAGRAPH // 3, start + _LONGEST_PARAGRAPH
        ends = (match.end() for cut in _CUTS for match in islice(cut.finditer(paragraph, low, high + 50), 8))
        end = next((end for end in ends if end <= high and not _ends_in_tag(paragraph[start:end])), high)
        yield paragraph[start:end].strip()
        start = end
    yield paragraph[start:].strip()


def _ends_in_tag(text: str) -> bool:
    return "<" in text and is_unfinished(text)
