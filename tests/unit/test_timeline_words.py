"""Words on a request's clock, and estimates for those that a decoder did not give."""

import numpy as np

from tritone.serving.timeline import Chunk, Timeline, joined
from tritone.serving.word_times import ATTENTION, PROPORTIONAL, WordTime
from tritone.text.types import Segment

SEGMENT = Segment("one two six", "1 2 6", pause=0.5, pause_before=1.0)


def chunk(seconds, *words, ends=False):
    alignment = ATTENTION if words else ""
    return Chunk(np.zeros(seconds * 10), ends_segment=ends, words=words, word_alignment=alignment)


def test_a_decoder_that_stops_giving_words_has_the_rest_estimated():
    timeline = Timeline(10, word_timestamps=True)
    given = [chunk(2, WordTime("1", 0.5, 1)), chunk(3), chunk(3, ends=True), chunk(11, ends=True)]
    placed = [timeline.place(SEGMENT, each) for each in given]
    assert [each.words for each in placed] == [
        [("1", 1.5, 2)],
        [],
        [("2", 2, 5), ("6", 6, 9)],
        [("1", 10.5, 13.5), ("2", 14.5, 17.5), ("6", 18.5, 21.5)],
    ]
    assert [joined(placed[:count]).word_alignment for count in (2, 3)] == [ATTENTION, PROPORTIONAL]
    assert len(joined(placed).words) == 6


def test_there_are_none_unless_asked_for():
    assert not Timeline(10).place(SEGMENT, chunk(1, ends=True)).words
