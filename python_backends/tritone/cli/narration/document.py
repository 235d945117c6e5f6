"""A text as chapters of paragraphs, whatever file it came from."""

import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple

MAX_BYTES = 64 << 20
HEADING, ITEM = "# ", "- "  # the server ends such a line as a sentence, which helps the model to stop
BREAK = re.compile(r"<break\b[^<>]*>", re.IGNORECASE)
PAUSE = re.compile(
    r"<break(?:\s*+/?>|\s[^<>=]*+=)", re.IGNORECASE
)  # one that is meant, unlike "<break room>"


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
    cover: Cover | None = None
    left_out: list[str] = field(default_factory=list)  # lines for the command to print

    def without_footnotes(self) -> "Document":
        chapters = [
            Chapter(chapter.title, [each for each in chapter.paragraphs if not isinstance(each, Footnote)])
            for chapter in self.chapters
        ]
        count = sum(isinstance(each, Footnote) for chapter in self.chapters for each in chapter.paragraphs)
        messages = [f"Paragraphs of footnotes left out: {count:,}"] if count else []
        return replace(self, chapters=chapters, left_out=self.left_out + messages)


def has_words(text: str) -> bool:
    return any(map(str.isalnum, BREAK.sub("", text)))


def one_line(text: str) -> str:
    return " ".join(text.split())


def language_code(tag: str) -> str | None:
    """Of a tag such as `en-GB`."""
    code = tag.lower().replace("_", "-").partition("-")[0]
    return code if len(code) == 2 else "auto" if code else None
