"""A segment cut into caption cues of two lines, where a reader would pause."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator

import numpy as np

from tritone.audio.encode import printable
from tritone.cli.narration.progress import Timed
from tritone.text.characters import CLOSERS, UNSPACED

LINE = 42  # columns, of which a Chinese, Japanese or Korean character takes two

_SENTENCE_END = re.compile(rf"[.!?…。！？।؟][{CLOSERS} ]*$")
_CLAUSE_END = re.compile(rf"[,;:—–，、；：،][{CLOSERS} ]*$")
_TITLE = re.compile(r"\b(?:[A-Z][a-z]?|Mrs|Prof)\.$")  # as in "Dr." and "J."
# A line can break at a space, but for French's before a mark; after a dash; and between wide characters.
_BREAK = re.compile(
    rf"(?<!«) (?![!?;:»](?: |$))|(?<=\w—)(?=\w)"
    rf"|(?<=[{UNSPACED}。！？，、；：])(?=[{UNSPACED}「『“（])(?![ーっゃゅょ])"
)
# What a cut costs: it prefers a sentence's end to a clause's, and that to a place between words.
_CUE_COST, _CLAUSE_COST, _WORD_COST = 0.5, 0.5, 2.0
_UNSPACED_COST = 6.0  # between wide characters, which may be within a word

_Span = tuple[int, int]


def cut(segment: Timed, words: Iterable[Timed] = ()) -> list[Timed]:
    """Each cue's lines and times. Where `words` say nothing, time is in proportion to the characters."""
    text = printable(segment[0])
    units = list(_units(text))
    columns = [0, *itertools.accumulate(map(_width, text))]
    costs = [_cost(text[max(end - 8, 0) : end]) for _, end in units]

    def width(first: int, stop: int) -> int:
        return columns[units[stop - 1][1]] - columns[units[first][0]]

    def lines(first: int, stop: int) -> tuple[float, list[int]] | None:
        """The best layout of these units as one cue: its cost, and the edges of its lines."""
        if width(first, stop) <= LINE:
            return 0.0, [first, stop]
        layouts = [
            (costs[at - 1] / 2 + abs(upper - lower) / LINE, [first, at, stop])
            for at in range(first + 1, stop)
            if (upper := width(first, at)) <= LINE and (lower := width(at, stop)) <= LINE
        ]
        return min(layouts, default=None)

    best: list[tuple[float, list[list[int]]]] = [(0.0, [])]  # for each count of units
    for stop in range(1, len(units) + 1):
        options = []
        for first in reversed(range(stop)):
            if (layout := lines(first, stop)) is None:
                break
            emptiness = (1 - width(first, stop) / (2 * LINE + 1)) ** 4  # a word alone would only flash by
            cost = best[first][0] + _CUE_COST + layout[0] + costs[stop - 1] + 2 * emptiness
            options.append((cost, [*best[first][1], layout[1]]))
        best.append(min(options))

    places, seconds = _anchors(text, segment, words)
    found = []
    for edges in best[-1][1]:
        spans = [(units[first][0], units[stop - 1][1]) for first, stop in itertools.pairwise(edges)]
        start, end = np.interp([spans[0][0] + 0.01, spans[-1][1] - 0.01], places, seconds).tolist()
        found.append(("\n".join(text[slice(*span)] for span in spans), start, end))
    return found


def _anchors(text: str, segment: Timed, words: Iterable[Timed]) -> tuple[list[float], list[float]]:
    """Places in the text, and when they are heard. They lie just inside each word, since words can touch."""
    _, start, end = segment
    places, seconds, done = [], [], 0
    for word, word_start, word_end in words:
        if word and start <= (word_start + word_end) / 2 <= end and (at := text.find(word, done)) >= 0:
            done = at + len(word)
            places += [at + 0.01, done - 0.01]
            seconds += [word_start, word_end]
    if not places or places[0] > 1:
        places, seconds = [0.01, *places], [start, *seconds]
    if done < len(text):
        places, seconds = [*places, len(text) - 0.01], [*seconds, end]
    return places, np.maximum.accumulate(np.clip(seconds, start, end)).tolist()


def _units(text: str) -> Iterator[_Span]:
    """The stretches that no line break divides. Only one that is longer than a line is broken."""
    start = 0
    for end, following in [*(gap.span() for gap in _BREAK.finditer(text)), (len(text), 0)]:
        width = 0
        for at in range(start, end):
            if (width := width + _width(text[at])) > LINE:
                yield start, at - (text[at - 1] == " ")
                start, width = at + (text[at] == " "), _width(text[at])
        if start < end:
            yield start, end
        start = following


def _width(character: str) -> int:
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def _cost(before: str) -> float:
    if _SENTENCE_END.search(before):
        return 2 * _WORD_COST if _TITLE.search(before) else 0.0
    if _CLAUSE_END.search(before):
        return _CLAUSE_COST
    return _WORD_COST if _width(before[-1]) == 1 else _UNSPACED_COST
