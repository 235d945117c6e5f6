"""What every reader gives: blocks of text, and a count of what it left out."""

import re
from collections import Counter
from dataclasses import dataclass

from tritone_client.errors import InvalidArgument

MAX_ELEMENTS = 1_000_000  # tags, lines or Markdown signs
_CLOSED = re.compile(r"[.!?…:。！？।؟][\"'”’»«“)\]」』_* ]*$")


@dataclass(slots=True)
class Block:
    """A paragraph, heading, item or row. To remove one is to empty its text, since it may start a chapter."""

    text: str  # as the server is to get it, so prose that looks like a tag is escaped
    level: int = 0  # of a heading
    is_item: bool = False  # of a list or a table
    is_note: bool = False
    is_link: bool = False  # most of it leads elsewhere in the book
    chapter: str | None = None  # the title of the chapter that starts here


class LeftOut(Counter[str]):
    """How many there were of each kind, such as "Page numbers"."""

    def messages(self) -> list[str]:
        return [f"{kind} left out: {count:,}" for kind, count in self.items() if count]


def is_closed(text: str) -> bool:
    """Whether it ends as a sentence does."""
    return _CLOSED.search(text[-8:]) is not None


def runs_on(before: str, after: str) -> bool:
    """Whether one sentence goes across the gap between these."""
    return not is_closed(before) and (after[:1].islower() or before[-1:] in ",，、")


def check_count(count: int, what: str) -> None:
    if count > MAX_ELEMENTS:
        raise InvalidArgument(f"it has over {MAX_ELEMENTS:,} {what}, the limit")
