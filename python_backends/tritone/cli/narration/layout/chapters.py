"""Where chapters start, what they are called, and their paragraphs as the server is to get them."""

import html
import itertools
import re
from collections import Counter

from tritone.audio.encode import printable
from tritone.cli.narration.document import BREAK, HEADING, ITEM, Chapter, Footnote, has_words, one_line
from tritone.cli.narration.layout import guess, headings
from tritone.cli.narration.layout.blocks import Block, runs_on
from tritone.cli.narration.layout.headings import Number

SCENE_BREAK = '<break time="1.2s"/>'  # between a paragraph's pause and a chapter's
_ORNAMENT = re.compile(r"(?:[*#~⁂§•·◆◇◊❦❧☙✦✧❖★☆※＊⁎∗○●■□]\s*+)++|(?:[-–—_=+─━]\s*+){3,}+")
_TAG = re.compile(r"</?[a-z][^<>]*+>")
_ITALIC = re.compile(r"(?<!\w)_([^_]++)_(?!\w)")  # as plain text writes it
_SERVERS_MARKUP = re.compile(r"[\[`]|~(?=~~)")  # it would take these for links, citations or code
_CONTROL = re.compile("[\0-\x1f\x7f-\x9f]")
_UNSPACED = "[\u3001-\u30ff\u3400-\u9fff\uff01-\uff1f]"  # Chinese and Japanese
_WRAP_WITHOUT_SPACE = re.compile(rf"(?<={_UNSPACED})\n(?={_UNSPACED})")
_TITLE_PAGE = 300  # characters of prose, such as a dedication


def of(blocks: list[Block], is_plain: bool, is_guessed: bool) -> list[Chapter]:
    blocks = _written(blocks)
    places = [at for at, block in enumerate(blocks) if block.level]
    found = headings.numbers([blocks[at].text for at in places])
    numbers = dict(zip(places, found, strict=True))
    start = 0 if is_guessed else _title_page_end(blocks, numbers)
    if any(block.chapter is not None for block in blocks):
        _mend_listed(blocks, numbers, start)
    else:
        _start_at_headings(blocks, {at: number for at, number in numbers.items() if at >= start}, is_guessed)
    chapters = [Chapter()]
    for at, block in enumerate(blocks):
        if block.chapter is not None:
            title = html.unescape(_TAG.sub(" ", block.chapter))
            title = _ITALIC.sub(r"\1", title) if is_plain else title
            chapters.append(Chapter(printable(_CONTROL.sub(" ", title))))
        if not _ORNAMENT.fullmatch(block.text):
            chapters[-1].paragraphs.append(_paragraph(block, numbers.get(at), is_plain))
        elif 0 < at < len(blocks) - 1 and _is_scene_break(*blocks[at - 1 : at + 2]):
            chapters[-1].paragraphs.append(SCENE_BREAK)
    return chapters


def _written(blocks: list[Block]) -> list[Block]:
    """Without the empty blocks. A sentence that a page number or a picture had parted is whole again."""
    kept: list[list[Block]] = []
    title, parted = None, False
    for block in blocks:
        title = title if block.chapter is None else block.chapter
        if not block.text:
            parted = True
            continue
        block.chapter, title = title, None
        if _ORNAMENT.fullmatch(block.text):
            block.level = 0
            if kept and block.chapter is None and _ORNAMENT.fullmatch(kept[-1][-1].text):
                continue
        if parted and kept and _continues(kept[-1][-1], block):
            kept[-1].append(block)
        else:
            kept.append([block])
        parted = False
    for pieces in kept:
        pieces[0].text = "\n".join(piece.text for piece in pieces)
    return [pieces[0] for pieces in kept]


def _continues(before: Block, block: Block) -> bool:
    is_prose = not any(each.level or each.is_item or each.is_note for each in (before, block))
    return is_prose and block.chapter is None and has_words(before.text) and runs_on(before.text, block.text)


def _is_scene_break(before: Block, ornament: Block, after: Block) -> bool:
    starts_anew = before.level or after.level or ornament.chapter is not None or after.chapter is not None
    has_pause = BREAK.match(after.text) or before.text.endswith("/>")
    return not (starts_anew or has_pause or after.is_note)


def _paragraph(block: Block, number: Number | None, is_plain: bool) -> str:
    text = headings.spoken(block.text, number)
    if not is_plain:
        text = _SERVERS_MARKUP.sub(lambda sign: f"&#{ord(sign[0])};", _WRAP_WITHOUT_SPACE.sub("", text))
    text = one_line(text) if block.level or not is_plain else text
    text = (HEADING if block.level else ITEM if block.is_item else "") + text
    return Footnote(text) if block.is_note else text


def _title_page_end(blocks: list[Block], numbers: dict[int, Number | None]) -> int:
    """The first heading that starts a chapter. Those before it are the book's title, author and so on."""
    places = list(numbers)
    if not places:
        return 0
    prose = (at for at in range(places[0], len(blocks)) if not blocks[at].level)
    first_prose = next((at for at in prose if guess.is_sentence(blocks[at].text)), None)
    if first_prose is None:
        return 0
    opening, later = [at for at in places if at < first_prose], [at for at in places if at > first_prose]
    uses = Counter(blocks[at].level for at in later)
    numbered = Counter(blocks[at].level for at in later if numbers[at])
    last_highest = min(reversed(opening), key=lambda at: blocks[at].level)
    for at in opening:
        level, following = blocks[at].level, blocks[at + 1].level
        if numbers[at] or headings.is_section(blocks[at].text):
            return at
        if uses[level] > 2 * numbered[level] and not 0 < following <= level and at >= last_highest:
            return at
    if not later:
        return 0
    is_short = sum(len(block.text) for block in blocks[first_prose : later[0]]) < _TITLE_PAGE
    if is_short and (numbers[later[0]] or len(opening) > 1):
        return later[0]
    return opening[-1] if len(opening) == 1 or uses[blocks[opening[-1]].level] else later[0]


def _mend_listed(blocks: list[Block], numbers: dict[int, Number | None], start: int) -> None:
    """A table of contents that a program made from the headings has their faults."""
    lines = [at for at in numbers if at < start and blocks[at].chapter is not None]
    for at in lines if len(lines) > 1 else ():
        blocks[at].chapter = None
    for at, number in numbers.items():
        if number and not number.title and at + 1 in numbers and not numbers[at + 1]:
            first, second = blocks[at : at + 2]
            if first.chapter and second.chapter and first.level == second.level:
                first.chapter, second.chapter = f"{first.chapter} {second.chapter}", None


def _start_at_headings(blocks: list[Block], numbers: dict[int, Number | None], is_guessed: bool) -> None:
    titles = _titles(blocks, numbers)
    levels = {at: min(block.level for block in lines) for at, lines in titles.items()}
    deepest = guess.CHAPTER if is_guessed else _chapter_level(levels, numbers)
    for at, lines in titles.items():
        if levels[at] <= deepest:
            blocks[at].chapter = " ".join(block.text for block in lines)


def _titles(blocks: list[Block], numbers: dict[int, Number | None]) -> dict[int, list[Block]]:
    """Each title's one or two headings, by the place of the first."""
    titles: dict[int, list[Block]] = {}
    # A deeper heading with others like it opens a section, unless most numbers have just the one.
    alone = {
        at: following is None or blocks[following].level != blocks[at].level
        for at, following in itertools.zip_longest(numbers, list(numbers)[1:])
        if not numbers[at] and (number := numbers.get(at - 1)) and not number.title
    }
    usual = 3 * sum(alone.values()) > 2 * len(alone)
    for at in numbers:
        block, is_second = blocks[at], False
        if at - 1 in titles and not numbers[at]:
            level, number = blocks[at - 1].level, numbers[at - 1]
            if number is None:  # a longer row of headings, or one with nothing under it, is an outline
                around = [blocks[each].level for each in (at - 2, at + 1) if each in numbers]
                is_second = block.level == level and level not in around and at + 1 < len(blocks)
            elif not number.title:
                is_second = block.level <= level or alone[at] or usual
        titles.setdefault(at - 1 if is_second else at, []).append(block)
    return titles


def _chapter_level(levels: dict[int, int], numbers: dict[int, Number | None]) -> int:
    """The highest level that is used twice, unless it has the parts that the chapters are in."""
    uses = Counter(levels.values())
    highest = min((level for level in uses if uses[level] > 1), default=min(uses, default=0))
    labelled = [(level, number) for at, level in levels.items() if (number := numbers[at]) and number.label]
    parts = Counter(level for level, number in labelled if number.is_part)
    named = Counter(level for level, number in labelled if not number.is_part)
    if of_chapters := [level for level in named if named[level] > 1]:
        return max(highest, min(of_chapters))
    below = min((level for level in uses if level > highest and uses[level] > 1), default=highest)
    bare = [
        each.value or 0 for at in levels if levels[at] == below and (each := numbers[at]) and not each.label
    ]
    # Sections would count anew in each chapter.
    count_through = len(bare) > 2 * uses[highest] and all(a < b for a, b in itertools.pairwise(bare))
    return below if count_through or 2 * parts[highest] > uses[highest] else highest
