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
_COLUMNS = re.compile(
    r"(?:(?:chap(?:ter)?|kapitel|page|seite|bladz(?:ijde)?|p[aá]g(?:ina)?|стр)\.?\s*+){1,2}", re.I
)
_PAGE = re.compile(r"(?<=[^\W\d_])[\W_]{1,80}?(?:\d{1,4}|[ivxl]{1,5})\.?$")
_NOT_WORD = re.compile(r"[\W_]+")
_LONGEST_ENTRY = 160
_MOST_UNKNOWN = 3  # blocks in a row, such as a column's heading


class _Entry(NamedTuple):
    number: tuple[bool, int | str] | None  # whether it is a part's, and its value
    title: str
    has_page: bool


class _Seen:
    """Where each title, and each heading's number, first and last stands."""

    def __init__(self, blocks: list[Block]) -> None:
        self.titles = [""] * len(blocks)
        self.numbers: list[object] = [None] * len(blocks)  # of the headings
        self._first: dict[object, int] = {}
        self._last: dict[object, int] = {}
        for at, block in enumerate(blocks):
            if len(block.text) <= _LONGEST_ENTRY:
                entry = _entry(block.text, paged=False)
                self.titles[at], self.numbers[at] = entry.title, entry.number if block.level else None
                for key in filter(None, (entry.title, self.numbers[at])):
                    self._first.setdefault(key, at)
                    self._last[key] = at

    def after(self, key: object, at: int) -> bool:
        return self._last.get(key, at) > at

    def before(self, key: object, at: int) -> bool:
        return self._first.get(key, at) < at


def remove(blocks: list[Block], left_out: LeftOut) -> list[Block]:
    """Returns the later blocks that the entries name."""
    seen = _Seen(blocks)
    wanted: set[str] = set()
    under: set[tuple[object, str]] = set()  # titles that must follow the heading with their number
    named, next_start = [], 0
    for at, block in enumerate(blocks):
        if at >= next_start:
            is_named = _NAME.fullmatch(block.text.partition("\n")[0]) is not None
            end, listed, links = _run(blocks, at, is_named, seen)
            next_start = end
            if _is_list(listed, links, end, is_named, seen) or (is_named and _is_bare(blocks, at)):
                left_out["Contents lists"] += not at or bool(blocks[at - 1].text)  # or it goes on
                pairs = _numbers_and_titles(listed, seen, end)
                under |= pairs
                wanted |= {entry.title for entry in listed if entry.title} - {title for _, title in pairs}
                for each in blocks[at:end]:
                    each.text, each.chapter = "", None
        if block.text and (seen.titles[at] in wanted or (seen.numbers[at - 1], seen.titles[at]) in under):
            wanted.discard(seen.titles[at])
            named.append(block)
    return named


def _numbers_and_titles(listed: list[_Entry], seen: _Seen, end: int) -> set[tuple[object, str]]:
    """Of a list that has them on separate lines. One such pair alone is a last chapter and an appendix."""
    pairs: set[tuple[object, str]] = {
        (one.number, other.title)
        for one, other in itertools.pairwise(listed)
        if not (one.title or other.number) and seen.after(one.number, end - 1)
    }
    return pairs if len(pairs) > 1 else set()


def _run(blocks: list[Block], start: int, is_named: bool, seen: _Seen) -> tuple[int, list[_Entry], int]:
    """The end of the blocks from `start` on that could be a list, its entries, and how many are links."""
    listed: list[_Entry] = []
    end, links, leads_on = start, 0, False
    for at in range(start, len(blocks)):
        block = blocks[at]
        lines = block.text.split("\n")[is_named and at == start :]
        lines = [line for line in lines if not (is_named and _COLUMNS.fullmatch(line))]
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
        is_bare = not (entries[0].has_page or entries[0].number)
        if leads_on and is_bare and listed[-1].has_page and seen.before(entries[0].title, start):
            break  # at the book's title, which comes again
        known = [
            entry
            for entry in entries
            if block.is_link
            or seen.after(entry.number, at)
            or (is_named and (seen.after(entry.title, at) or entry.has_page))
            # In a list at the end. After one at the front, this would be the book's title again.
            or (is_named and not leads_on and seen.before(entry.title or entry.number, start))
        ]
        if 2 * len(known) >= len(entries):
            end, links = at + 1, links + block.is_link * len(lines)
            listed += known
            leads_on |= any(seen.after(entry.number or entry.title, at) for entry in known)
        elif guess.is_sentence(block.text) and not entries[0].number:
            break
    return end, listed, links


def _is_list(listed: list[_Entry], links: int, end: int, is_named: bool, seen: _Seen) -> bool:
    """With no name above it, it must count on or be links, and most of its titles must come again."""
    again = sum(seen.after(entry.title or entry.number, end - 1) for entry in listed)
    if is_named:
        is_of_headings = any(entry.number or seen.before(entry.title, end - len(listed)) for entry in listed)
        return len(listed) > 1 and bool(links or again or is_of_headings)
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
    shorter = "" if paged and found and title.isdecimal() else shorter
    number = found and (found.is_part, found.written.lower() if found.value is None else found.value)
    return _Entry(number or None, _NOT_WORD.sub("", shorter).casefold(), shorter != title)
