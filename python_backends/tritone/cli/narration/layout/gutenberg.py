"""The header and the licence that Project Gutenberg puts around a book."""

import html
import re

from tritone.cli.narration.document import Document, one_line
from tritone.cli.narration.layout.blocks import Block, LeftOut

_NAME = r"(?:(?:the|this)\s)?(?:copyrighted\s)?proje[ck]t\sgutenberg"
_START = re.compile(
    rf"^(?:\*{{1,5}} ?start\sof\s{_NAME}(?:[^*]{{0,300}}\*+|.*)|(?-i:START OF TH\w+ PROJECT GUTENBERG).*"
    r"|\*?end\*? ?the small print.*)",
    re.I | re.M,
)
_END = re.compile(
    rf"^(?:\*{{0,5}} ?(?-i:END|End)\sof\s{_NAME}|(?-i:Ende)\sdieses\s{_NAME}|(?-i:Fin)\sde\s{_NAME})",
    re.I | re.M,
)
_CREDIT = re.compile(
    r"(?:(?:this\s)?e-?(?:text|book)\s(?:was\s)?)?(?:produced|prepared|transcribed)\s(?:by|from)\s", re.I
)
_FIELD = re.compile(r"\b(Title|Author|Language) ?: (.+)")


def remove(blocks: list[Block], left_out: LeftOut) -> Document:
    """A document with what the header says of the book, and no chapters. A file may hold several books."""
    outside: list[str] = []
    first, inside, credit_due = 0, True, False  # `first` is the first block after the last START
    for at, block in enumerate(blocks):
        if start := _START.search(block.text):
            if not outside or not inside:
                for earlier in blocks[first:at]:
                    outside.append(earlier.text)
                    earlier.text, earlier.chapter = "", None if _names_it(earlier) else earlier.chapter
            outside.append(block.text[: start.end()])
            block.text, first, inside, credit_due = block.text[start.end() :].strip(), at, True, True
        if credit_due and block.text:
            credit_due = False
            if _CREDIT.match(block.text) and len(block.text) < 500:
                outside.append(block.text)
                block.text = ""
        if not inside:
            outside.append(block.text)
            block.text, first = "", at
        elif end := _END.search(block.text):
            outside.append(block.text[end.start() :])
            block.text, first, inside = block.text[: end.start()].strip(), at + 1, False
    left_out["Words of Project Gutenberg's header and licence"] += sum(len(text.split()) for text in outside)
    fields = dict(reversed(_FIELD.findall(html.unescape("\n".join(outside)))))
    title, author, language = (one_line(fields.get(name, "")) for name in ("Title", "Author", "Language"))
    return Document([], title, author, _code(language) if language else None)


def _names_it(block: Block) -> bool:
    return "gutenberg" in (block.chapter or "").lower()


def _code(language: str) -> str | None:
    from babel import Locale

    return next((code for code, name in Locale("en").languages.items() if name == language), None)
