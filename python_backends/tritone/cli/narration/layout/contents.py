"""A contents list that nothing marks as one: its entries come again as headings."""

import itertools
import re
from typing import NamedTuple

from tritone.cli.narration.layout import guess, headings
from tritone.cli.narration.layout.blocks import Block, LeftOut

_NAME = re.compile(
    r"[\W_]{0,4}(?:(?:table of )?contents|inhalt(?:sverzeichnis)?|table(?: des matières)?|sommaire|[ií]ndice"
    r"|contenidos?|sumário|sommario|inhoud(?:sopgave)?|spis treści|obsah|tartalom(?:jegyzék)?|[iİ]çindekiler"
    r"|содержание|оглавление|المحتويات|विषय[- ]सूची|目\s?[录錄次]|목차|차례)[\W_]{0,4}",
    re.I,
)
_PAGE = re.compile(r"(?<=[^\W\d_])[\W_]{1,80}?(?:\d{1,4}|[ivxl]{1,5})\.?$")
_NOT_WORD = re.compile(r"[\W_]+")
_LONGEST_ENTRY = 160
_MOST_UNKNOWN = 3  # blocks in a row, such as a column's heading


class _Entry(NamedTuple):
    number: tuple[bool, int | str] | None  # whether it is a part's, and its value
    title: str
    has_page: bool


def remove(blocks: list[Block], left_out: LeftOut) -> list[Block]:
    """Returns the later blocks that the entries name."""
    titles = [""] * len(blocks)
    last: dict[object, int] = {}  # where each title and each number is last seen
    for at, block in enumerate(blocks):
        if len(block.text) <= _LONGEST_ENTRY:
            entry = _entry(block.text, paged=False)
            titles[at], last[entry.title] = entry.title, at
            if block.level:
                last[entry.number] = at
    last[""] = last[None] = -1
    wanted: set[str] = set()
    named, next_start = [], 0
    for at, block in enumerate(blocks):
        if at >= next_start:
            is_named = _NAME.fullmatch(block.text.partition("\n")[0]) is not None
            end, listed, links = _run(blocks, at, is_named, last)
            next_start = end
            if _is_list(listed, links, end, is_named, last) or (is_named and _is_bare(blocks, at)):
                left_out["Contents lists"] += not at or bool(blocks[at - 1].text)  # or it goes on
                wanted.update(entry.title for entry in listed if entry.title)
                for each in blocks[at:end]:
                    each.text, each.chapter = "", None
        if block.text and titles[at] in wanted:
            wanted.remove(titles[at])
            named.append(block)
    return named


def _run(
    blocks: list[Block], start: int, is_named: bool, last: dict[object, int]
) -> tuple[int, list[_Entry], int]:
    """The end of the blocks from `start` on that could be a list, its entries, and how many are links."""
    listed: list[_Entry] = []
    end, links = start, 0
    for at in range(start, len(blocks)):
        block = blocks[at]
        lines = block.text.split("\n")[is_named and at == start :]
        if not lines:
            end = at + 1
            continue
        if at - end > _MOST_UNKNOWN * is_named or block.is_note or max(map(len, lines)) > _LONGEST_ENTRY:
            break
        if 0 < block.level < headings.UNSURE and not block.is_link and block.level <= blocks[start].level:
            break
        if not (is_named or block.is_link or headings.number(lines[0])):
            break
        entries = [_entry(line, paged=True) for line in lines]
        if listed and not block.is_link and _starts_again(entries[0], listed[0]):
            break
        known = [
            entry
            for entry in entries
            if block.is_link
            or last.get(entry.number, -1) > at
            or (is_named and (last.get(entry.title, -1) > at or entry.has_page))
        ]
        if 2 * len(known) >= len(entries):
            end, links = at + 1, links + block.is_link * len(lines)
            listed += known
        elif guess.is_sentence(block.text) and not entries[0].number:
            break
    return end, listed, links


def _is_list(listed: list[_Entry], links: int, end: int, is_named: bool, last: dict[object, int]) -> bool:
    """With no name above it, it must count on or be links, and most of its titles must come again."""
    again = sum(last.get(entry.title or entry.number, -1) >= end for entry in listed)
    if is_named:
        return len(listed) > 1 and bool(links or again or any(entry.number for entry in listed))
    counts_on = any(
        one.number and other.number == (one.number[0], _next(one.number[1]))
        for one, other in itertools.pairwise(listed)
    )
    return (counts_on or links > 1) and 2 * again > len(listed)


def _is_bare(blocks: list[Block], at: int) -> bool:
    """Whether this heading's list is already gone."""
    return at + 1 < len(blocks) and 0 < blocks[at + 1].level <= blocks[at].level < headings.UNSURE


def _starts_again(entry: _Entry, first: _Entry) -> bool:
    """Whether this is no entry, but the heading that the first one names."""
    if entry.has_page:
        return False
    if entry.number and entry.number == first.number:
        return not (entry.title and first.title) or entry.title == first.title
    return bool(entry.title) and entry.title == first.title


def _next(value: int | str) -> int | None:
    return value + 1 if isinstance(value, int) else None


def _entry(line: str, paged: bool) -> _Entry:
    found = headings.number(line)
    if found and not (found.label or found.is_set_off or found.title[:1].isupper()):
        found = None
    title = found.title if found else line
    shorter = _PAGE.sub("", title) if paged else title
    number = found and (found.is_part, found.written.lower() if found.value is None else found.value)
    return _Entry(number or None, _NOT_WORD.sub("", shorter).casefold(), shorter != title)
