"""No text costs out of proportion to its size, and long ones take turns. Work is counted, never timed."""

import asyncio
import contextlib
import itertools
import sys
import threading
from functools import partial

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError, TooLargeError
from tritone.families.mimo import segments as mimo
from tritone.families.xtts import segments as xtts
from tritone.families.xtts.splitter import Splitter
from tritone.serving import text_work
from tritone.serving.segmenter import IncrementalSegmenter
from tritone.text.incremental import ClauseSplitter
from tritone.text.segments import in_steps, segments
from tritone.text.types import Segment

SIGNS = [*"a7.,$%`[]<>*#|\\ \n", "\n\n", "777777777 ", "$$", "\\frac{", "```\n", "[1]", "<!--", "&amp;", "- "]
TAGS = ['<break time="30s"/>', "<break/>", "<think>", "</think>", "<p>", "<s>", "<b>", "</sub>", "</voice>"]
TAGS += ['<voice name="a">', '<prosody rate="1%">', "</prosody>", '<sub alias="7777777">', "</say-as>"]
TAGS += ['<say-as interpret-as="characters">']
UNITS = st.lists(st.sampled_from(SIGNS + TAGS), min_size=1, max_size=4).map("".join)
ENTRIES = st.tuples(
    st.builds(
        lambda sign, count, end: sign * count + end, *map(st.sampled_from, ("a7.", (1, 99), ("", "x")))
    ),
    st.sampled_from(["", "b", "b " * 100, "777777777 " * 20]),
)
SIZE = 4500
PROSE = "The harbour was quiet that morning, and the boats lay still. "


def lines_run(work):
    """The result of `work`, which is empty if it refuses, and how many of our lines it ran."""
    count, result = itertools.count(), []

    def trace(frame, event, _):
        next(count)
        return trace if "tritone" in frame.f_code.co_filename else None

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        with contextlib.suppress(InvalidArgumentError):
            result = work()
    finally:
        sys.settrace(before)
    return result, next(count)


@pytest.mark.parametrize("family", ["xtts", "mimo"])
@settings(max_examples=40)
@given(unit=UNITS, entries=st.lists(ENTRIES, max_size=1).map(dict))
@example(unit='a<break time="30s"/>', entries={})
@example(unit="a\n\n", entries={})
@example(unit=".", entries={"." * 99 + "x": "b"})
@example(unit="a ", entries={"a": "b " * 100})
@example(unit="a" + " b" * 25 + " ", entries={"a": "777777777 " * 20})
def test_cost_is_in_proportion_to_size(family, unit, entries):
    def cost(size):
        text = f"a {unit * (size // len(unit))}"
        return lines_run(lambda: segments(text, "en", entries) if family == "xtts" else mimo.segments(text))

    cost(100)  # loads the rules
    found, lines = cost(SIZE)
    assert len(found) <= 1000 + SIZE / 10
    assert sum(len(each.reading) for each in found) <= 5000 + 13 * SIZE
    assert lines < 300 * SIZE


@settings(max_examples=25)
@given(UNITS)
def test_the_cost_of_pieces_is_in_proportion_too(unit):
    def cost(size):
        clauses = ClauseSplitter("en")
        return lines_run(lambda: [*map(clauses.feed, [unit] * (size // len(unit))), clauses.close()])[1]

    cost(100)
    assert cost(2400) < 2.6 * cost(1200) + 50_000


@pytest.mark.parametrize(
    "text",
    [
        'Breathe in. <break time="20s"/> And out again. <break time="20s"/> ' * 15,
        "Who goes there, at this hour?\n\n" * 3000,
        "777,777,777 " * 2000,
    ],
    ids=["meditation", "play", "table"],
)
def test_real_texts_are_within_the_limits(text):
    assert "".join(each.written for each in segments(text, "en")).endswith(("again.", "hour?", "777"))


@pytest.mark.parametrize(
    "text", [PROSE * 2000, "." * 120_000 + "a", "7" * 120_000, "<p>" * 999 + "a"], ids=range(4)
)
def test_a_long_text_is_read_in_small_steps(text):
    assert len(list(itertools.islice(in_steps(text, "en"), 25))) == 25


async def test_voices_in_pieces_add_up():
    class Steps:
        inputs, languages = {}, ()

        async def split(self, inputs):
            return segments(tensors.string(inputs, "text"), "en")

    segmenter = IncrementalSegmenter(Steps())
    with pytest.raises(TooLargeError, match="over 64 voices"):
        for number in range(70):
            await segmenter.feed(f'<voice name="{number}">Again.</voice> ', last=False)


async def test_long_work_lets_short_work_by_and_stops_when_it_is_cancelled(monkeypatch):
    monkeypatch.setattr(text_work, "_TURN_SECONDS", 0)
    counts = [itertools.count() for _ in range(8)]
    endless = [asyncio.create_task(text_work.in_turns([] for _ in count)) for count in counts]
    async with asyncio.timeout(20):
        assert await text_work.in_turns(iter([[1], [], [2]])) == [1, 2]
    for task in endless:
        task.cancel()
    await asyncio.wait(endless)
    both = threading.Barrier(2)  # once each thread is here, neither has an earlier turn left
    await asyncio.gather(*(text_work.in_turns([both.wait(20)] for _ in "a") for _ in "ab"))
    stopped = list(map(next, counts))
    await text_work.in_turns([] for _ in range(50))
    assert list(map(next, counts)) == [count + 1 for count in stopped]


def request(text, **others):
    return {name: tensors.of_strings([value]) for name, value in {"text": text, **others}.items()}


async def test_each_text_is_read_where_it_holds_up_no_shorter_one(checkpoint):
    sent = []

    async def stage(lane, inputs, outputs):
        sent.append(lane)
        return tensors.pick(xtts.pack([Segment("a", tokens=np.int32([1]))]), outputs)

    splitter = Splitter(checkpoint.tokenizer, partial(stage, "short"), partial(stage, "long"), 400)
    await splitter.split(request("I like SQL.", pronunciations="SQL = sequel"))
    assert sent == []
    await splitter.split(request("A " * 300, pronunciations=f"a = {'b ' * 99}"))
    await splitter.split(request("Guten Tag.", language="de"))
    await splitter.split(request(PROSE * 100))
    assert sent == ["short", "short", "long"]
