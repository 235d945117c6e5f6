"""A document as parts: each is one request, and the unit in which progress is saved."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tritone.cli.narration.document import BREAK, Document, has_words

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


class Part(NamedTuple):
    text: str
    pause: float  # seconds of silence before it
    chapter: str | None  # the title of the chapter that it starts


def split(document: Document) -> list[Part]:
    parts: list[Part] = []
    for chapter in document.chapters:
        if not any(map(has_words, chapter.paragraphs)):
            continue
        texts: list[str] = []
        size, spoken, pause = 0, False, CHAPTER_PAUSE if parts else 0
        title: str | None = chapter.title
        for paragraph in chapter.paragraphs:
            for number, piece in enumerate(filter(None, _pieces(paragraph))):
                words, length = has_words(piece), len(piece.encode("utf-8", "replace"))
                if number or (spoken and words and size + length > _PART_BYTES):
                    parts.append(Part("\n\n".join(texts), pause, title))
                    has_break = BREAK.match(piece) or _ENDS_IN_BREAK.search(texts[-1])
                    pause = 0 if number or has_break else PARAGRAPH_PAUSE
                    texts, size, spoken, title = [], 0, False, None
                texts.append(piece)
                size, spoken = size + length, spoken or words
        parts.append(Part("\n\n".join(texts), pause, title))
    return parts


def _pieces(paragraph: str) -> Iterator[str]:
    start = 0
    while len(paragraph) - start > _LONGEST_PARAGRAPH:
        low, high = start + _LONGEST_PARAGRAPH // 3, start + _LONGEST_PARAGRAPH
        found = (cut.search(paragraph, low, high + 50) for cut in _CUTS)
        end = next((match.end() for match in found if match and match.end() <= high), high)
        yield paragraph[start:end].strip()
        start = end
    yield paragraph[start:].strip()
