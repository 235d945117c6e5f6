"""The headings of plain text, which only their words and their order give away."""

import itertools
import re

from tritone.cli.narration.layout import headings
from tritone.cli.narration.layout.blocks import Block, is_closed
from tritone.cli.narration.layout.headings import UNSURE, Number

_LONGEST_TITLE = 100
PART, CHAPTER, SECTION = 1, 2, 3
_NO_TITLE = re.compile(r"^[\"'“‘«„»「『—–<_(\[-]|(?:[,;:，、—–]|--)$|\n")


def may_be_heading(text: str) -> bool:
    if len(text) > _LONGEST_TITLE or text.count("\n") > 1:
        return False
    if not (number := headings.number(text)):
        return headings.is_section(text)
    if number.label:
        return number.is_set_off or not (number.title[:1].islower() or number.title.startswith(","))
    return not number.title or (number.is_set_off and not number.title[0].islower()) or text.isupper()


def is_sentence(text: str) -> bool:
    """A title can end in a full stop too, but is short, or has more capitals."""
    words = text.split()
    if text[-1] in "。！？":
        return True
    return is_closed(text) and len(words) > 2 and 2 * sum(word[0].islower() for word in words) >= len(words)


def propose(blocks: list[Block], everywhere: bool) -> None:
    """Where a table of contents says that a chapter starts, there is no doubt left to `confirm`."""
    for block in blocks:
        is_open = (everywhere or block.chapter) and not (block.level or block.is_note or block.is_item)
        if is_open and may_be_heading(block.text):
            block.level = UNSURE if everywhere else CHAPTER


def confirm(blocks: list[Block], listed: list[Block]) -> None:
    """A word such as "Chapter" makes a heading, and so does a contents list. A bare number needs others."""
    proposed = {at: headings.number(block.text) for at, block in enumerate(blocks) if block.level}
    bare: dict[int, Number] = {}
    for at, number in proposed.items():
        if not number or (number.label and headings.is_label(number.label)):
            blocks[at].level = PART if number and number.is_part else CHAPTER
        else:
            blocks[at].level = 0
            if at + 1 < len(blocks) and _heads(number, blocks[at], blocks[at + 1], at + 1 in proposed):
                bare[at] = number
    named = [at for at, number in proposed.items() if number and blocks[at].level == CHAPTER]
    titles = set(map(id, listed))
    titled = _counting({at: number for at, number in bare.items() if number.title})
    untitled = _counting({at: number for at, number in bare.items() if not number.title})
    for runs, offset, are_sections in (
        (titled, 0, len(named) > 1),
        (untitled, 1, len(named) > 1 or titled or len(listed) > 1),
    ):
        for run in runs:  # a list seldom has every title just as the book has it
            in_list = {at for at in run if id(blocks[at + offset]) in titles}
            for at in run:
                is_listed = at in in_list or 2 * len(in_list) > len(run)
                blocks[at].level = SECTION if are_sections and not is_listed else CHAPTER
    _promote_titles(blocks, [at for at, number in proposed.items() if number and not number.title])
    for block in listed:
        block.level = block.level or CHAPTER


def _heads(number: Number, block: Block, following: Block, is_proposed: bool) -> bool:
    """An item of a list is a sentence, or is followed by the next."""
    after = headings.number(following.text) if is_proposed else None
    is_next = after is not None and bool(after.title) == bool(number.title) and after.label == number.label
    return not is_next and not (number.title and block.text[-1] in ".。" and is_sentence(block.text))


def _counting(numbers: dict[int, Number]) -> list[list[int]]:
    """The runs in which each is one more than the one before, in the same script."""
    runs: list[list[int]] = []
    for digits in (True, False):
        alike = [(at, each.value or 0) for at, each in numbers.items() if each.written.isdecimal() == digits]
        for (at, value), (next_at, next_value) in itertools.pairwise(alike):
            if next_value == value + 1 or (not digits and next_value > value and not numbers[at].title):
                if not (runs and runs[-1][-1] == at):
                    runs.append([at])
                runs[-1].append(next_at)
    return runs


def _promote_titles(blocks: list[Block], numbered: list[int]) -> None:
    """The short line after "Chapter 2" is its title. If it ends in a stop, most chapters need one."""
    numbered = [at for at in numbered if blocks[at].level in (PART, CHAPTER)]
    short = [
        at + 1
        for at in numbered
        if at + 2 < len(blocks)
        and not (blocks[at + 1].level or blocks[at + 1].is_note)
        and (blocks[at].level == PART or not blocks[at + 2].level)
        and len(text := blocks[at + 1].text) <= 80
        and any(map(str.isalpha, text))
        and not (_NO_TITLE.search(text) or text[0].islower())
    ]
    usual = sum(len(blocks[at + 1].text) > 150 for at in short) >= max(3, 0.6 * len(numbered))
    for at in short:
        text = blocks[at].text
        if usual or text.isupper() or not is_closed(text):
            blocks[at].level = blocks[at - 1].level
