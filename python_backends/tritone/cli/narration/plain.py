"""The paragraphs of plain text. Line ends within a paragraph stay, for the server to read."""

import re
from collections.abc import Iterator

from tritone.cli.narration import layout
from tritone.cli.narration.document import PAUSE, Document
from tritone.cli.narration.layout import apparatus, guess, headings
from tritone.cli.narration.layout.blocks import Block, LeftOut, check_count, is_closed
from tritone.text.markup import escape

_WIDEST_WRAP = 160
_BLOCK = re.compile(r"^(?=.*\S).*(?:\n(?=.*\S).*)*+", re.MULTILINE)
_HYPHENATED = re.compile(r"(?<=[^\W\d_])-\n(?=[^\W\d_A-Z])")
_TAG = re.compile(r"<([a-z][\w:-]*+)(?=[\s/>])([^<>]*+)>", re.I)
_END_TAG = re.compile(r"</([a-z][\w:-]*+)", re.I)
_STARS = re.compile(r"[*＊⁂][\s*＊]*+")


def read(text: str) -> Document:
    check_count(text.count("\n"), "lines")
    left_out = LeftOut()
    text = apparatus.without_line_numbers(text, left_out)
    text = apparatus.without_inner_page_numbers(text, left_out)
    paragraphs = (paragraph for block in _BLOCK.finditer(text) for paragraph in _paragraphs(block[0]))
    return layout.document(
        [Block(_HYPHENATED.sub("-", each)) for each in paragraphs], left_out, is_plain=True
    )


def read_file(text: str) -> Document:
    return read(with_named_tags_escaped(text))


def with_named_tags_escaped(text: str) -> str:
    """A file's `<word>` that nothing closes is prose, which the server would drop as a tag."""
    closed = {name.lower() for name in _END_TAG.findall(text)} | {"br"}

    def kept(tag: re.Match[str]) -> str:
        is_markup = tag[1].lower() in closed or "=" in tag[2] or tag[2].endswith("/") or PAUSE.match(tag[0])
        return tag[0] if is_markup else escape(tag[0])

    return _TAG.sub(kept, text)


def _paragraphs(block: str) -> Iterator[str]:
    """Without blank lines, a paragraph shows by its indent, or by being one long line."""
    lines = [line.rstrip() for line in block.rstrip().split("\n")]
    unwrapped = max(map(len, lines)) > _WIDEST_WRAP
    start = 0
    for at in range(1, len(lines)):
        before, line = lines[at - 1], lines[at]
        indented = line[0].isspace() and not before[0].isspace()
        closed = is_closed(before) and not line.lstrip()[0].islower()
        if (closed and (unwrapped or indented)) or _is_apart(lines, start, at, unwrapped):
            yield "\n".join(map(str.strip, lines[start:at]))
            start = at
    yield "\n".join(map(str.strip, lines[start:]))


def _is_apart(lines: list[str], start: int, at: int, unwrapped: bool) -> bool:
    """Whether a heading or a row of stars ends or begins at this line."""
    before, line = lines[at - 1].strip(), lines[at].strip()
    if _STARS.fullmatch(before) or _STARS.fullmatch(line):
        return True
    if unwrapped:
        return guess.may_be_heading(before)
    if at - start == 1 and (
        _is_number(before) or (before.isdecimal() and line[0].isupper())
    ):  # its title may follow on one line
        return len(lines) - start > 2 or guess.is_sentence(line)
    return is_closed(before) and _is_number(line) and at + 1 < len(lines)


def _is_number(line: str) -> bool:
    """As "IV" or "Chapter 4" is. Digits alone could be a sentence's last word."""
    found = headings.number(line) if len(line) < 30 else None
    return found is not None and not found.title and not (line[0].islower() or line[0].isdecimal())
