"""What a printed page leaves in a text: page numbers, line numbers, and the places of pictures."""

import itertools
import re

from tritone.cli.narration.layout import headings
from tritone.cli.narration.layout.blocks import Block, LeftOut, runs_on

_PAGE = "pg|page|seite|blz|bladzijde|pág|página|pag|pagina|strona|strana|стр|страница|sayfa|oldal|صفحة|पृष्ठ"
_NUMBER = r"(?:\d{1,4}|[ivxlc]{1,7})"
_PAGE_MARK = rf"[\[{{](?:(?:{_PAGE})\.?\s?{_NUMBER}|[ps]\. ?\d{{1,4}}|第 ?\d{{1,4}} ?[页頁]|blank page)[\]}}]"
_PAGE_LINE = rf"(?:{_PAGE})\.? \d{{1,4}}(?: ?(?:of|von|sur|de|di|van|из|/) ?\d{{1,4}})?|第 ?\d{{1,4}} ?[页頁]"
_PAGE_MARKS = re.compile(rf"{_PAGE_MARK}|(?<![^\n])(?:{_PAGE_LINE})(?![^\n])", re.I)
_PICTURE = (
    "illustration|illustrations|decoration|picture|image|illustratie|afbeelding|abbildung|bild|ilustraci[oó]n"
    "|imagen|illustrazione|ilustração|ilustracja|ilustrace|illusztráció|resim|иллюстрация|рисунок|صورة|चित्र"
    "|插图|插圖|挿絵|삽화"
)
# Distributed Proofreaders write a drop capital as a picture whose caption is the letter.
_DROP_CAPITAL = re.compile(rf"\[(?:{_PICTURE}): ?([^\W\d_])\](?=\w)", re.I)
_PICTURES = re.compile(
    rf"(?<!!)\[(?:{_PICTURE})(?:(?: \d{{1,3}})?\.?\](?![(\[])| ?[:：]\s*+([^\[\]]*+)\]?)", re.I
)
_SIDENOTE = re.compile(r"\[Sidenote:\s*+([^\[\]]*+)\]")
_BARE_NUMBER = re.compile(r"([-–—\[({] ?)?(\d{1,4})(?(1) ?[-–—\])}])")
_LINE_NUMBER = re.compile(
    r"(?<=\S)(?:[ \xa0]{2}|\t)[ \xa0\t]*+(\d{0,4}[05]) *+$|^ *+(\d{0,4}[05])[ \t]++(?=\S)"
)
_INNER_NUMBER = re.compile(r"^(.{8,}+)\n[ \t]*+(\d{1,3}) *+(?=\n[ \t]*+(\S))", re.M)
_SPACES = re.compile(r"  +")


def remove(blocks: list[Block], left_out: LeftOut) -> None:
    """A picture's caption stays."""
    for block in blocks:
        text = _DROP_CAPITAL.sub(r"\1", _SIDENOTE.sub(r"\1", block.text))
        text, pictures = _PICTURES.subn(r"\1", text)
        text, pages = _PAGE_MARKS.subn(_gap, text)
        left_out["Pictures"] += pictures
        left_out["Page numbers"] += pages
        if text != block.text:
            block.text = "\n".join(filter(None, map(str.strip, _SPACES.sub(" ", text).split("\n"))))


def _gap(mark: re.Match[str]) -> str:
    """A page can end inside a word, but only a space is sure not to join two."""
    around = mark.string[max(mark.start() - 1, 0)] + mark.string[mark.end() : mark.end() + 1]
    return " " if around[0] in ".,;:!?" or (around.isalnum() and around.isascii()) else ""


def remove_page_numbers(blocks: list[Block], left_out: LeftOut) -> None:
    """Numbers that stand alone and count up. Chapters are numbered so too, but never inside a sentence."""
    has_chapters = sum(block.level > 0 and not block.text.isdecimal() for block in blocks) > 1
    runs: list[list[tuple[int, re.Match[str]]]] = []
    for at, block in enumerate(blocks):
        number = _BARE_NUMBER.fullmatch(block.text)
        if number and block.level in (0, headings.UNSURE) and not block.is_item:
            if not (runs and 0 < int(number[2]) - int(runs[-1][-1][1][2]) <= 2):
                runs.append([])
            runs[-1].append((at, number))
    pages = []
    for run in runs:
        inner = [at for at, _ in run if 0 < at < len(blocks) - 1]
        crowded = any(later - at == 1 for (at, _), (later, _) in itertools.pairwise(run))  # as in a count
        interrupts = any(
            not blocks[at - 1].level and runs_on(blocks[at - 1].text, blocks[at + 1].text) for at in inner
        )
        first, is_framed = int(run[0][1][2]), bool(run[0][1][1])
        heads_none = run[-1][0] == len(blocks) - 1 or (first > 1 and (has_chapters or is_framed))
        is_series = len(run) > 1 and first < 1000 and not crowded  # higher ones are years
        if (is_series and (interrupts or heads_none)) or (interrupts and (run[0][1][1] or has_chapters)):
            pages += [at for at, _ in run]
    for at in pages:
        blocks[at].text = ""
    left_out["Page numbers"] += len(pages)


def without_inner_page_numbers(text: str, left_out: LeftOut) -> str:
    """Text from a scan has them on lines of their own, with no blank line around. They must count on."""
    pages = set()
    for one, other in itertools.pairwise(_INNER_NUMBER.finditer(text)):
        is_next = int(other[2]) - int(one[2]) == 1
        if is_next and any(runs_on(each[1], each[3]) for each in (one, other)):
            pages |= {one.start(), other.start()}
    left_out["Page numbers"] += len(pages)
    return (
        _INNER_NUMBER.sub(lambda each: each[1] if each.start() in pages else each[0], text) if pages else text
    )


def without_line_numbers(text: str, left_out: LeftOut) -> str:
    """Verse has a number beside every fifth or tenth line. Two such numbers must agree with the lines."""
    lines = text.split("\n")
    written = [at for at, line in enumerate(lines) if line.strip()]
    found = [
        (count, number) for count, at in enumerate(written) if (number := _LINE_NUMBER.search(lines[at]))
    ]
    numbered: dict[int, re.Match[str]] = {}
    for (count, number), (next_count, next_number) in itertools.pairwise(found):
        step = int(next_number[0]) - int(number[0])
        if step in (5, 10) and 0 <= next_count - count - step <= step:  # speakers' names are not counted
            numbered |= {written[count]: number, written[next_count]: next_number}
    for at, number in numbered.items():
        lines[at] = lines[at][: number.start()] + lines[at][number.end() :]
    left_out["Line numbers"] += len(numbered)
    return "\n".join(lines)
