"""The paragraphs and chapters of plain text. Line ends within a paragraph stay, for the server to read."""

import re
from collections.abc import Iterator

from tritone.cli.narration.document import HEADING, Chapter, Document, one_line

_WIDEST_WRAP = 160
_LONGEST_TITLE = 100
_BLOCK = re.compile(r"^(?=.*\S).*(?:\n(?=.*\S).*)*+", re.MULTILINE)
_HYPHENATED = re.compile(r"(?<=[^\W\d_])-\n(?=[^\W\d_A-Z])")
_CLOSED = re.compile(r"[.!?…:。！？।؟][\"'”’»«“)\]」』]*$")
_CHAPTER = (
    "chapter|part|book|kapitel|teil|chapitre|partie|livre|cap[ií]tulo|capitolo|parte|hoofdstuk|rozdział"
    "|kapitola|глава|часть|bölüm|fejezet|الفصل|अध्याय"
)
_TITLE = re.compile(
    rf"(?i:{_CHAPTER}) (?:(?:\d+|[IVXLC]+)(?:$|[.:]| [^a-z])|[\w-]+(?:\.?$|:| [-–—] ))"
    rf"|\d+\. (?i:{_CHAPTER})\b|第\w{{1,6}}?[章回]|제 ?\d+ ?장|(?i:preface|prologue|epilogue)\.?$"
)


def read(text: str) -> Document:
    chapters = [Chapter()]
    for block in _BLOCK.finditer(text):
        for paragraph in _paragraphs(block[0]):
            if _is_title(paragraph):
                chapters.append(Chapter(one_line(paragraph), [HEADING + one_line(paragraph)]))
            else:
                chapters[-1].paragraphs.append(_HYPHENATED.sub("-", paragraph))
    return Document(chapters)


def _paragraphs(block: str) -> Iterator[str]:
    """Without blank lines, a paragraph shows by its indent, or by being one long line."""
    lines = [line.rstrip() for line in block.rstrip().split("\n")]
    unwrapped = max(map(len, lines)) > _WIDEST_WRAP
    start = 0
    for at in range(1, len(lines)):
        before, line = lines[at - 1], lines[at]
        indented = line[0].isspace() and not before[0].isspace()
        closed = _CLOSED.search(before[-8:]) and not line.lstrip()[0].islower()
        if (closed and (unwrapped or indented)) or (unwrapped and _is_title(before)):
            yield "\n".join(map(str.strip, lines[start:at]))
            start = at
    yield "\n".join(map(str.strip, lines[start:]))


def _is_title(text: str) -> bool:
    return len(text) <= _LONGEST_TITLE and text.count("\n") <= 1 and bool(_TITLE.match(one_line(text)))
