"""Which part of a reading says each written word."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tritone.serving.word_times import proportional
from tritone.text.segments import segments
from tritone.text.types import Segment
from tritone.text.words import follow, written_words


def said(segment):
    words, spans = written_words(segment)
    return [
        (word, segment.reading[a:b]) for word, (a, b) in zip(words, spans.round().astype(int), strict=True)
    ]


@pytest.mark.parametrize(
    ("written", "reading", "parts"),
    [
        ("Dr. Lee paid $12.", "doctor lee paid twelve dollars.", "doctor|lee|paid|twelve dollars"),
        ("March 3, 2021", "march third, twenty twenty one", "march|third|twenty twenty one"),
        ("125 kg", "one hundred twenty five kilograms", "one hundred twenty five|kilograms"),
        ('"Really" 👍 $5 million!', "really five million dollars!", "really||five|million dollars"),
        ("Wait — it’s R & D", "wait, it's r and d", "wait||it's|r|and|d"),
        ("« Oui » !", "oui!", "|oui||"),
        ("Say (sic) again", "say again", "say||again"),
    ],
)
def test_words_between_spaces(written, reading, parts):
    assert said(Segment(reading, written)) == list(zip(written.split(), parts.split("|"), strict=True))


def test_chinese_goes_by_character_and_then_by_syllable():
    segment = Segment("他说：“有二十五个。”", "他说：“有25个。”")
    assert said(segment) == [("他", "他"), ("说：", "说"), ("“有", "有"), ("25", "二十五"), ("个。”", "个")]
    pinyin = "ta1shuo1,,you3er4shi2wu3ge4,,"
    spans = follow(written_words(segment)[1], segment.reading, pinyin).round().astype(int)
    assert [pinyin[a:b] for a, b in spans] == ["ta1", "shuo1", "you3", "er4shi2wu3", "ge4"]


def test_a_pronunciation_is_one_word_and_markup_is_none():
    [segment] = segments("Use **SQL** now.", "en", {"SQL": "ess cue ell"})
    assert said(segment) == [("Use", "use"), ("SQL", "ess cue ell"), ("now.", "now")]


TEXTS = st.text('ab 12$.,"(—👍é好。İ', max_size=30)


@given(TEXTS, TEXTS, st.integers(0, 3))
def test_any_text_keeps_its_characters_and_gets_times_in_order(written, reading, first):
    segment = Segment(reading, written)
    words, _ = written_words(segment)
    assert "".join(words) == written.replace(" ", "")
    timed = proportional(segment, first, 2.0, 5.0)
    assert [word.text for word in timed] == words[first:]
    assert (np.diff([2, *(edge for word in timed for edge in word[1:]), 5]) >= 0).all()


def test_the_estimate_goes_by_the_reading_and_not_by_the_writing():
    timed = proportional(Segment("seventeen or ten", "17 or 10"), 0, 1.0, 17.0)
    assert timed == [("17", 1, 10), ("or", 11, 13), ("10", 14, 17)]
