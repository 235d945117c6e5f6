"""A text as chapters of paragraphs, whatever file it came from."""

import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple

MAX_BYTES = 64 << 20
HEADING, ITEM = "# ", "- "  # the server ends such a line as a sentence, which helps the model to stop
BREAK = re.compile(r"<break\b[^<>]*>", re.IGNORECASE)


class Footnote(str):
    """A paragraph of a footnote or an endnote, or the heading of a list of them."""


class Cover(NamedTuple):
    data: bytes
    media_type: str  # such as image/jpeg


@dataclass
class Chapter:
    title: str = ""
    paragraphs: list[str] = field(default_factory=list)


@dataclass
class Document:
    chapters: list[Chapter]
    title: str = ""
    author: str = ""
    language: str | None = None
    code_blocks: int = 0  # how many were left out
    cover: Cover | None = None
    left_out: list[str] = field(default_factory=list)  # lines for the command to print

    def __post_init__(self) -> None:
        if self.code_blocks and not self.left_out:
            self.left_out = [f"Code blocks left out: {self.code_blocks}"]

    def without_footnotes(self) -> "Document":
        chapters = [
            Chapter(chapter.title, [each for each in chapter.paragraphs if not isinstance(each, Footnote)])
            for chapter in self.chapters
        ]
        return replace(self, chapters=chapters)


def has_words(text: str) -> bool:
    return any(map(str.isalnum, BREAK.sub("", text)))


def one_line(text: str) -> str:
    return " ".join(text.split())
