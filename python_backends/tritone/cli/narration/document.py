"""A text as chapters of paragraphs, whatever file it came from."""

import re
from dataclasses import dataclass, field

MAX_BYTES = 64 << 20
HEADING, ITEM = "# ", "- "  # the server ends such a line as a sentence, which helps the model to stop
BREAK = re.compile(r"<break\b[^<>]*>", re.IGNORECASE)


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


def has_words(text: str) -> bool:
    return any(map(str.isalnum, BREAK.sub("", text)))


def one_line(text: str) -> str:
    return " ".join(text.split())
