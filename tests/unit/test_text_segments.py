"""Splitting, pauses, markup, pronunciations, and text that arrives in pieces."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tritone.core.errors import InvalidArgumentError
from tritone.text import PARAGRAPH_PAUSE, has_speech, pronunciation
from tritone.text import segments as segmenting
from tritone.text.incremental import ClauseSplitter
from tritone.text.languages import LIMITS
from tritone.text.normalize import read
from tritone.text.segments import in_steps, segments

WORDS = {"zh": "今天很好", "ja": "猫がいる", "ko": "가나다", "ru": "абвж", "ar": "بتثج", "hi": "कखगि"}
UNBREAKABLE = ["1234567", "-12.75", "$31.05", "14:35", "2027-03-09", "75 km/h", "3/4", "docs.example.org"]
ABBREVIATIONS = {"en": "e.g.", "de": "z. B.", "fr": "p. ex.", "ru": "т. е.", "pl": "m.in.", "nl": "d.w.z."}
PROSE = [
    "Dr. Lee",
    "on Elm St.",
    "St. Mark",
    "March 9, 2027,",
    "$1,234.56",
    "No. 5",
    "No.",
    "It",
    "was",
    "fine.",
]
PROSE += ["well,", "J. K. Lund", "at 8:05 a.m.", "etc.", "[a, b. c](http://x.org)", "**bold.**", "3.", "why?"]
PROSE += ['<break time="1.5s" />', "5 ft. tall", "Henry VIII.", "Sept. 2020"]


def letters(text):
    return "".join(filter(str.isalnum, text))


def texts(text, language="en", **options):
    return [segment.reading.lower() for segment in segments(text, language, **options)]


@pytest.mark.parametrize("code", LIMITS)
@settings(max_examples=20)
@given(data=st.data())
def test_splitting_keeps_every_word_and_number_whole_and_in_order(code, data):
    units = [*UNBREAKABLE, ABBREVIATIONS.get(code, "42")]
    word = st.text(WORDS.get(code, "bdjou"), min_size=3, max_size=9)
    marks = data.draw(st.sampled_from([[""], ["", "", "", ",", "!", "."]]))  # often no punctuation at all
    pairs = st.tuples(word, st.sampled_from(marks), st.sampled_from(["", *units]))
    parts = data.draw(st.lists(pairs, min_size=1, max_size=8)) * data.draw(st.integers(1, 9))
    text = " ".join(f"{word}{mark} {unit}".strip() for word, mark, unit in parts)

    found = segments(text, code)
    assert all(len(segment.reading.lower()) <= LIMITS[code] for segment in found)
    assert " ".join(segment.written for segment in found) == text
    assert [letters(word) for segment in found for word in segment.reading.lower().split()] == [
        letters(word) for word in read(text, code).text.lower().split()
    ]
    for unit in units:
        assert sum(segment.written.count(unit) for segment in found) == text.count(unit)
    for segment in found:
        assert letters(read(segment.written, code).text.lower()) == letters(segment.reading.lower())


@given(
    st.sampled_from(["zh", "ja"]),
    st.lists(st.sampled_from(["公园", "散步", "人12345人"]), min_size=1, max_size=60),
)
def test_splitting_without_spaces_or_punctuation(code, words):
    found = segments("".join(words), code)
    assert "".join(segment.written for segment in found) == "".join(words)
    assert max(len(segment.reading.lower()) for segment in found) <= LIMITS[code]
    assert sum(
        "二千三百四十五" in segment.reading.lower().replace("两", "二") and segment.written.count("12345")
        for segment in found
    ) == words.count("人12345人")


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("en", "Dr. Lee paid $1,234.56 on March 9, 2027, which seemed rather steep. SQL was to blame. " * 60),
        ("en", 'Call <say-as interpret-as="digits">12 34</say-as> before the evening ends, please. ' * 200),
        ("zh", "今天天气很好，我们走了12345步。" * 300),
    ],
    ids=["prose", "spans", "unspaced"],
)
def test_a_long_paragraph_has_the_same_segments_when_it_is_read_in_slices(code, text, monkeypatch):
    assert len(list(in_steps(text, code))) > 2
    sliced = [segment[:4] for segment in segments(text, code, {"SQL": "sequel"})]
    monkeypatch.setattr(segmenting, "_SLICE", len(text))
    assert sliced == [segment[:4] for segment in segments(text, code, {"SQL": "sequel"})]


def test_cuts_prefer_sentences_then_clauses():
    steps = in_steps(
        "One two. Three, four five six. End.", "en", None, lambda text, _: None if text[20:] else ()
    )
    found = [segment.reading for step in steps for segment in step]
    assert found == ["one two.", "three,", "four five six. end."]


@pytest.mark.parametrize(
    "unit", ["a", "7", "1,", "a.", "[a](", "<a ", "* ", "> ", "e\u0301\u0316", "www.", "a@"]
)
def test_long_runs_are_cut_to_size(unit):
    found = segments(f"x\n{unit * (20_000 // len(unit))}", "en")
    assert max(len(segment.reading.lower()) for segment in found) <= LIMITS["en"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("One\ntwo.\r\n \r\nThree.", [(0, "One two.", PARAGRAPH_PAUSE), (0, "Three.", 0)]),
        ("\n\nOne.\n\n***\n\n🎉\n\nTwo.\n\n", [(0, "One.", PARAGRAPH_PAUSE), (0, "Two.", 0)]),
        ('One <break time="250ms"/> two<break time="2s">', [(0, "One", 0.25), (0, "two", 2)]),
        ("<break time='1s'/><BREAK/>One", [(1.5, "One", 0)]),
        ('One.\n\n<break strength="none"/>\n\nTwo.', [(0, "One.", 0), (0, "Two.", 0)]),
        (
            '# Plan\n- **Pay** "$5" 🎉\n- [Go](a.html)',
            [(0, "Plan", PARAGRAPH_PAUSE), (0, 'Pay "$5" 🎉 Go', 0)],
        ),
    ],
)
def test_pauses_and_written_text(text, expected):
    assert [(part.pause_before, part.written, part.pause) for part in segments(text, "en")] == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('a <break time="soon"/>', "needs a time"),
        ('a <break time="-1s"/>', "needs a time"),
        ('a <break time="20s"/><break time="11s"/>', "31 s is over the limit of 30 s"),
        ('<break time="1s"/> 🎉', "nothing to say"),
    ],
)
def test_bad_breaks(text, message):
    with pytest.raises(InvalidArgumentError, match=message):
        segments(text, "en")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("## Plan ##\n- [x] Buy milk\n- Pack\n  `socks`", ["plan.", "buy milk. pack socks."]),
        ("Steps:\n1. Mix\n2) Bake", ["steps: one. mix. two. bake."]),
        ("He was\n40. Then he left.", ["he was forty. then he left."]),
        (
            "> *So* __it__ ~~is~~ ![a cat](c.png)[^1] <b>here</b> &amp; there",
            ["so it is a cat here and there"],
        ),
        ("| Name | Age |\n|---|--:|\n| Al | 3 |", ["name, age. al, three."]),
        ("Run:\n```sh\nmake all\n```\n[a]: https://example.org", ["run:", "make all"]),
        ("**half bold, snake_case, a < b", ["half bold, snake case, a less than b"]),
        ("soft\xadware cafe\u0301\0", ["software café"]),
    ],
)
def test_markdown(text, expected):
    assert texts(text) == expected


def test_has_speech():
    assert [has_speech(text) for text in ("a", "7", "*** 🎉", '<break time="1s"/>\n```sh')] == [1, 1, 0, 0]


def test_pronunciations():
    listing = "# names\nNguyen = win\n\nUS = you ess\nNew York = the city\n"
    listing += "new = fresh\nC# = C 4\nwin = lose\num =\n"
    text = "NGUYEN's US team, um told us: new\nYork, newer, new C#."
    (segment,) = segments(text, "en", pronunciation.parse(listing))
    assert segment.reading.lower() == "win's you ess team, told us: the city, newer, fresh c four."
    assert segment.written == text.replace("\n", " ")
    assert texts("我在重庆", "zh", pronunciations={"重庆": "崇庆"}) == ["我在崇庆"]
    assert texts("1 or 1.5", pronunciations={"1": "uno"}) == ["uno or one point five"]


def test_bad_pronunciations():
    with pytest.raises(InvalidArgumentError, match="line 2 of pronunciations"):
        pronunciation.parse("a = b\nno sign")
    with pytest.raises(InvalidArgumentError, match="at most 200 spoken"):
        pronunciation.parse(f"a = {'b' * 201}")
    with pytest.raises(InvalidArgumentError, match="10,001 entries"):
        segments("a", "en", {f"w{number}": "x" for number in range(10_001)})
    with pytest.raises(InvalidArgumentError, match="add over 3,000 characters"):
        segments("a " * 100, "en", {"a": "b" * 200})
    with pytest.raises(InvalidArgumentError, match="match at too many places"):
        segments(f"a{'.' * 199_000}", "en", {f"{'.' * 99}x": "b"})


def stretches(pieces, language="en"):
    clauses = ClauseSplitter(language)
    return [stretch for stretch in [*map(clauses.feed, pieces), clauses.close()] if stretch]


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        (
            "en",
            ["Well, as you know,", " Dr. Lee paid $1.50 on March 9, 2027.", " Why?", "\n\n# Plan", "\n\nGo"],
        ),
        ("de", ["Am 3. Mai kam z. B. der 2. Zug.", " Ich bin 30.", " Dann nicht"]),
        ("zh", ["今天天气很好，我们一起去公园散步，", "然后吃午饭。", "好"]),
    ],
)
def test_clauses_end_where_speech_can(language, expected):
    assert stretches("".join(expected), language) == expected


def test_a_sentence_is_let_out_as_soon_as_it_is_known_to_be_one():
    clauses = ClauseSplitter("en")
    assert [clauses.feed(piece) for piece in ("It is 3", ".", "5 now.", " ")] == [
        "",
        "",
        "",
        "It is 3.5 now.",
    ]


def test_clauses_do_not_wait_for_ever_for_punctuation():
    found = stretches(["word "] * 400)
    assert "".join(found) == "word " * 400
    assert max(map(len, found)) <= 510


def test_clauses_detect_their_language():
    clauses = ClauseSplitter("auto")
    clauses.feed("<think>The user wants the meeting to start, so I should say that it does. ")
    clauses.feed("</think>Nous allons commencer la réunion. Et")
    assert clauses.language == "fr"


@pytest.mark.parametrize("sentence", ["Sure, one moment.", "Yes.", "Einen Moment, bitte."])
def test_a_short_sentence_does_not_wait_for_its_language(sentence):
    clauses = ClauseSplitter("auto")
    assert clauses.feed(f"{sentence} ") == sentence
    assert clauses.language == ("de" if "bitte" in sentence else "en")


@settings(max_examples=100)
@given(st.lists(st.sampled_from(PROSE), min_size=1, max_size=20), st.integers(1, 9))
def test_text_in_pieces_is_read_as_the_whole_is(words, size):
    text = f"So {' '.join(words)}"
    found = stretches(text[at : at + size] for at in range(0, len(text), size))
    assert "".join(found) == text
    apart = [reading for stretch in found if has_speech(stretch) for reading in texts(stretch)]
    assert letters("".join(apart)) == letters("".join(texts(text)))
