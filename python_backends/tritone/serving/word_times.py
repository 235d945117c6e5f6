"""When each written word is heard, and the estimate for a model that cannot tell."""

from typing import NamedTuple

import numpy as np

from tritone.text.types import Segment
from tritone.text.words import written_words

# The values of the output `word_alignment`.
ATTENTION, PROPORTIONAL = "attention", "proportional"


class WordTime(NamedTuple):
    text: str
    start: float
    end: float


def proportional(segment: Segment, first: int, start: float, end: float) -> list[WordTime]:
    """The words from number `first` on, as if each character of the reading took as long as the next."""
    words, spans = written_words(segment)
    if not words[first:]:
        return []
    times = np.interp(spans[first:], [spans[first, 0], len(segment.reading)], [start, end]).clip(start, end)
    return list(map(WordTime, words[first:], *times.T.tolist()))
