"""Applying rules to a passage, while remembering where each word of the reading came from."""

import bisect
import re
from collections.abc import Callable, Iterable
from functools import partial
from itertools import repeat
from typing import NamedTuple

from tritone.text.characters import is_wordlike, lower

Match = re.Match[str]
# Stands for each character that has been read. Later rules cannot read it again, and no position moves.
READ = "\0"
# Opens a pattern that begins where a number does. Most do, and trying them only there is much quicker.
START = r"(?<![0-9])(?<![0-9][.,])"

_NUMBER = re.compile(r"[0-9.](?:(?<=[0-9])[0-9]*|(?=[0-9]))")
_WORD_BEFORE = re.compile(r"[^\W\d_]+(?= ?$)")
_WORD_AFTER = re.compile(r" ?([^\W\d_]+)")
_CLOSING_MARK = re.compile(r"(?<=\w\w)[.,。]$")


class Rule:
    """`say` gives the words for a match, or None to leave it to later rules."""

    def __init__(self, pattern: str, say: Callable[[Match], str | None]) -> None:
        self.pattern, self.say, self.at_number = re.compile(pattern), say, pattern.startswith(START)


class Stage(NamedTuple):
    """Rules in order of precedence. One quick search for `needs` spares most texts all of them."""

    needs: re.Pattern[str]
    rules: list[Rule]


class Replacement(NamedTuple):
    start: int
    end: int
    words: str


class Reading(NamedTuple):
    text: str
    shape: str  # `text` in its written case, with READ wherever a cut would break a number or the like
    said: list[int]  # positions in `text` ...
    written: list[int]  # ... and the same places in the passage

    def written_at(self, position: int) -> int:
        at = bisect.bisect_right(self.said, position) - 1
        if position == self.said[at]:
            return self.written[at]
        fraction = (position - self.said[at]) / (self.said[at + 1] - self.said[at])
        return self.written[at] + round(fraction * (self.written[at + 1] - self.written[at]))


def word_before(match: Match) -> str:
    found = _WORD_BEFORE.search(match.string, max(match.start() - 24, 0), match.start())
    return found[0] if found else ""


def word_after(match: Match) -> str:
    found = _WORD_AFTER.match(match.string, match.end(), match.end() + 32)
    return found[1] if found else ""


def replacements(text: str, stages: Iterable[Stage], fixed: list[Replacement]) -> list[Replacement]:
    """What the rules replace in `text`. The `fixed` replacements take precedence."""
    found = list(fixed)

    def record(rule: Rule, match: Match) -> str:
        if (words := rule.say(match)) is None:
            return match[0]
        found.append(Replacement(*match.span(), words))
        return READ * len(match[0])

    if fixed:
        characters = list(text)
        for start, end, _ in fixed:
            characters[start:end] = READ * (end - start)
        text = "".join(characters)
    for needs, rules in stages:
        if not needs.search(text):
            continue
        numbers = None
        for rule in rules:
            if rule.at_number:
                numbers = numbers or [number.start() for number in _NUMBER.finditer(text)]
                applies = any(map(rule.pattern.match, repeat(text), numbers))
            else:
                applies = bool(rule.pattern.search(text))
            if applies:
                text, numbers = rule.pattern.sub(partial(record, rule), text), None
                if not needs.search(text):
                    break
    # A rule may match across READ, and then it replaces all that it covers.
    outermost, reached = [], 0
    for replacement in sorted(found, key=lambda replacement: (replacement.start, -replacement.end)):
        if replacement.start >= reached:
            outermost.append(replacement)
            reached = replacement.end
    return outermost


def assemble(text: str, found: list[Replacement], spaced: bool, dotless: bool) -> Reading:
    """If the language is `spaced`, a replacement is kept from fusing with a neighbour, as in "mp3"."""
    pieces: list[str] = []
    shapes, said, written, length = [], [], [], 0

    def add(piece: str, shape: str, at: int) -> None:
        nonlocal length
        last = pieces[-1][-1] if pieces else " "
        if last == " " and piece.startswith(" "):
            piece, shape, at = piece[1:], shape[1:], at + (text[at] == " ")
        elif spaced and is_wordlike(last) and is_wordlike(piece[:1]):
            piece, shape = f" {piece}", READ + shape
        if piece:
            pieces.append(piece)
            shapes.append(shape)
            said.append(length)
            written.append(at)
            length += len(piece)

    done = 0
    for start, end, words in found:
        add(lower(text[done:start], dotless), text[done:start], done)
        words = words.removesuffix(" " if text[end : end + 1] == " " else "")
        add(words, _shape(words), start)
        done = end
    add(lower(text[done:], dotless), text[done:], done)
    reading = "".join(pieces).rstrip(" ")
    return Reading(reading, "".join(shapes)[: len(reading)], [*said, length], [*written, len(text)])


def _shape(words: str) -> str:
    if not any(map(str.isalnum, words)):
        return words
    mark = words[-1] if _CLOSING_MARK.search(words[-3:]) else ""
    return mark.rjust(len(words), READ)
