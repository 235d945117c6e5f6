"""Segments cut into caption cues."""

import contextlib
import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.narration import command_fixture, cues_of, decoded, sounds, words_of
from tritone.cli import launch
from tritone.cli.narration import cues
from tritone_client import Segment

command = pytest.fixture(command_fixture)

TEXT = (
    "When the tide had gone out at last, Dr. Lane walked across the wet sand to the wreck. "
    "Nobody had been aboard since the storm, and the gulls had taken it for their own."
)


def test_cues_end_where_a_reader_pauses_and_take_their_words_times():
    words = [
        (word, 10 + number**2 / 100, 10.005 + number**2 / 100) for number, word in enumerate(TEXT.split())
    ]
    others = [("When", 1, 2), *words, ("own.", 31, 32)]
    times = {word: (start, end) for word, start, end in words}
    assert cues.cut((TEXT, 9, 30), others) == [
        ("When the tide had gone out at last,", 10, times["last,"][1]),
        ("Dr. Lane walked across\nthe wet sand to the wreck.", times["Dr."][0], times["wreck."][1]),
        (
            "Nobody had been aboard since the storm,\nand the gulls had taken it for their own.",
            times["Nobody"][0],
            times["own."][1],
        ),
    ]


def test_without_word_times_the_characters_share_the_time():
    found = cues.cut((TEXT, 100, 100 + len(TEXT)))
    for text, start, end in found:
        at = TEXT.index(text.replace("\n", " "))
        assert (start, end) == pytest.approx((100 + at, 100 + at + len(text)), abs=0.05)
    assert len(found) == 3


@pytest.mark.parametrize("earlier", [None, "Hi.", "A longer opening, which is then cut."])
def test_the_command_asks_for_word_times_and_kept_parts_hold_them(command, earlier):
    command.client.samples_per_character = 1000
    if earlier:
        command(f"{earlier}\n\n{TEXT}", "-oa.wav", "--keep")
    spoken = command(f"Hi.\n\n{TEXT}", "-oa.wav", "--captions=a.srt")
    assert any("tide" in text for text in spoken) == (not earlier)
    words = words_of(Segment(TEXT, *sounds(decoded("a.wav")[0])[-1]))
    expected = [words[0].start, words[7].end, words[8].start, words[17].end, words[18].start, words[-1].end]
    assert [time for _, *both in cues_of("a.srt")[1:] for time in both] == pytest.approx(expected, abs=0.002)


def test_a_model_without_word_times_still_gets_captions(command):
    command.client.has_word_times, command.client.samples_per_character = False, 1000
    assert command(TEXT, "-oa.wav", "--captions=a.vtt") == [TEXT]
    found = cues_of("a.vtt")
    assert found[1][1] / found[-1][2] == pytest.approx(TEXT.index("Dr.") / len(TEXT), abs=0.001)


@pytest.mark.parametrize("flags", [[], ["--captions=a.srt"], ["--keep"]])
def test_a_private_server_has_the_stage_for_word_times_only_if_needed(command, monkeypatch, flags):
    loaded = []
    monkeypatch.setattr(launch, "server_url", lambda _, models: contextlib.nullcontext(loaded.extend(models)))
    command("Hi.", "-oa.wav", *flags)
    assert ("xtts_latents" in loaded) == bool(flags)


def test_wide_characters_count_twice_and_marks_stay_with_their_words():
    found = cues.cut(("今天早上他们沿着河边走了很久才到家，" * 4 + "然后就睡了。", 0, 9))
    lines = [line for text, _, _ in found for line in text.split("\n")]
    assert max(map(len, lines)) <= 21 and all(line[-1] in "，。" for line in lines)
    for text, _, _ in cues.cut(("Il dit : « Pourquoi pas ? » et rit ; " * 6, 0, 9)):
        assert not any(line[0] in ":?;»" or line[-1] == "«" for line in text.split("\n"))


PIECES = [
    "a",
    "word",
    "Dr.",
    "end.",
    "so,",
    "one—two",
    "«",
    "!",
    "漢字",
    "。",
    "x" * 41,
    "y" * 100,
    " ",
    " ",
    "\n",
]


@given(st.lists(st.sampled_from(PIECES), max_size=50).map("".join), st.booleans())
def test_any_text_keeps_every_character_in_two_short_lines_and_in_order(text, timed):
    words = [(word, 1 + number / 10, 1.1 + number / 10) for number, word in enumerate(text.split())]
    found = cues.cut((text, 1, 7), words if timed else ())
    assert "".join("".join(cue.split()) for cue, _, _ in found) == "".join(text.split())
    for cue, start, end in found:
        assert cue.count("\n") <= 1 and start < end
        assert all(0 < len(line) <= 42 and line == line.strip() for line in cue.split("\n"))
    times = [1, *(time for _, *both in found for time in both), 7]
    assert all(before <= after for before, after in itertools.pairwise(times))
