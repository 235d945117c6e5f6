"""A segment's words as they were written, and where each lies in its reading.

It compares the two texts, so it holds for any language's rules, for pronunciations and for markup.
"""

import difflib
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np

from tritone.core.tensors import Array
from tritone.text.characters import UNSPACED, lower, unstyled
from tritone.text.types import Segment

_OPENERS = re.escape("([{“‘«‹¿¡（「『《【")
_MARKS = _OPENERS + re.escape(".,;:!?…\"'”’»›„)]}—–-*_。，、！？；：）」』》】،؛؟।")
_OTHER = rf"[^\s{_MARKS}{UNSPACED}]"
_BARE = rf"[{UNSPACED}]|{_OTHER}++(?:[{_MARKS}]++{_OTHER}++)*+"  # a word without the marks around it
_WORD = re.compile(rf"[{_MARKS}]*+(?P<bare>{_BARE})(?:(?![{_OPENERS}]\S)[{_MARKS}])*+|[{_MARKS}]+")
# What the texts are compared by: a syllable of pinyin, or a word. A mark after it may end a clause.
_UNIT = re.compile(rf"(?:[a-z]++[1-5](?![0-9])|{_BARE})(?=(?P<mark> ?[{_MARKS}])?)")
_LETTERS_PER_SIGN = 3  # a digit or a symbol takes about as long to say as this many letters of "kg" or "Dr"

Span = tuple[float, float]
Units = list[re.Match[str]]


def written_words(segment: Segment) -> tuple[list[str], Array]:
    """The words, and the start and end of each in the reading. One that is not said has no length.

    A word is what stands between spaces, with its punctuation, or one Chinese or Japanese character.
    """
    words = list(_WORD.finditer(segment.written))
    spans = np.array([word.span("bare") if word["bare"] else (word.start(),) * 2 for word in words], float)
    return [word[0] for word in words], follow(spans.reshape(-1, 2), segment.written, segment.reading)


def follow(spans: Array, source: str, target: str) -> Array:
    """Spans of `source` as spans of `target`, which says the same in other words or letters."""
    pairs = [((-1.0, -1.0), (0.0, 0.0)), *_pairs(source, target)]
    before, after = (np.array(side, float) for side in zip(*pairs, strict=True))
    # Where two units touch, an end belongs to the earlier and a start to the later.
    knots, inward = (before - [0, 1e-9]).ravel(), np.array([1e-6, -1e-6])
    edges = np.interp(spans + inward, knots, after.ravel()).round(3)
    return np.maximum.accumulate(edges.ravel()).reshape(-1, 2)


def _pairs(source: str, target: str) -> list[tuple[Span, Span]]:
    """Each word of `source`, in order, with its part of `target`."""
    pairs: list[tuple[Span, Span]] = []
    for written, said in _counterparts(source, target):
        if written:
            reached = pairs[-1][1][1] if pairs else 0
            parts = _share([_weight(unit[0]) for unit in written], [unit.span() for unit in said], reached)
            pairs += zip((unit.span() for unit in written), parts, strict=True)
        elif pairs:  # as "dollars" is added after "$5 million"
            pairs[-1] = pairs[-1][0], (pairs[-1][1][0], said[-1].end())
    return pairs


def _counterparts(source: str, target: str) -> Iterator[tuple[Units, Units]]:
    """Runs of words that are the same in both texts, and the runs between them, by clause if those agree."""
    plain = (lower(unstyled(text)).replace("’", "'") for text in (source, target))
    ours, theirs = (list(_UNIT.finditer(text)) for text in plain)
    matcher = difflib.SequenceMatcher(None, [unit[0] for unit in ours], [unit[0] for unit in theirs], False)
    for kind, a, b, c, d in matcher.get_opcodes():
        written, said = _clauses(ours[a:b]), _clauses(theirs[c:d])
        if kind == "replace" and len(written) == len(said):
            yield from zip(written, said, strict=True)
        else:
            yield ours[a:b], theirs[c:d]


def _clauses(units: Units) -> list[Units]:
    cuts = [number for number, unit in enumerate(units[:-1], 1) if unit["mark"]]
    return [units[start:stop] for start, stop in itertools.pairwise([0, *cuts, len(units)])]


def _share(weights: Sequence[int], said: Sequence[Span], reached: float) -> Iterator[Span]:
    """Divide the words that are said among written ones. Those of no weight get an empty span."""
    weights = weights if any(weights) else [1] * len(weights)
    parts = iter(_divide([weight for weight in weights if weight], said) if said else ())
    for weight in weights:
        span = next(parts) if weight and said else (reached, reached)
        reached = span[1]
        yield span


def _divide(weights: Sequence[int], said: Sequence[Span]) -> Sequence[Span]:
    if len(weights) == len(said):
        return said
    start, end = said[0][0], said[-1][1]
    cuts = start + (end - start) * np.cumsum([0, *weights]) / sum(weights)
    if len(weights) > len(said):
        return list(itertools.pairwise(cuts.tolist()))
    starts, firsts = np.array([span[0] for span in said]), [0]
    for left, cut in zip(range(len(weights) - 1, 0, -1), cuts[1:], strict=False):  # each gets a whole word
        firsts.append(min(max(int(abs(starts - cut).argmin()), firsts[-1] + 1), len(said) - left))
    return [(said[first][0], said[stop - 1][1]) for first, stop in itertools.pairwise([*firsts, len(said)])]


def _weight(word: str) -> int:
    """Roughly how long it takes to say. Emoji take no time."""
    kinds = map(unicodedata.category, word)
    return sum(_LETTERS_PER_SIGN if kind in ("Nd", "Sc", "Sm", "Po") else kind[0] in "LN" for kind in kinds)
