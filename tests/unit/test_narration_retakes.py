"""What a second run of a narration speaks, and what it takes from the first."""

import random
import shutil
from pathlib import Path

import numpy as np
import pytest

from support import ROOT
from support.narration import command_fixture, decoded, sounds
from tritone.cli.narration import parts, plain, progress, speaker
from tritone.cli.narration.progress import Progress, Source, Speech
from tritone.cli.narration.pronunciations import Pronunciations
from tritone_client import Unavailable

command = pytest.fixture(command_fixture)

WORDS = ["harbour", "lantern", "quietly", "morning", "sailors", "returned", "across", "the", "old", "stone"]
SEGMENT = 260  # characters, at most


def sentences(count, seed=0):
    draw = random.Random(seed)
    return [" ".join(draw.choices(WORDS, k=draw.randint(9, 16))).capitalize() + "." for _ in range(count)]


SENTENCES = sentences(120)
SENTENCES[50] = "Then Siobhan crossed the bridge to the far side of the harbour."
PARAGRAPHS = [" ".join(SENTENCES[at : at + 4]) for at in range(0, 120, 4)]
BOOK = "\n\n".join(["Chapter 1", *PARAGRAPHS[:20], "Chapter 2", *PARAGRAPHS[20:]])
KEEP = "--keep", "--seed=1", "-oa.wav", "--captions=a.srt"


def audio(name="a.wav"):
    return decoded(name)[0]


def changed(before, after):
    """The samples of `after` between what it starts and ends with in common with `before`."""
    shortest = min(len(before), len(after))
    head, tail = (np.argmax(before[::way][:shortest] != after[::way][:shortest]) for way in (1, -1))
    return len(after) - head - tail


def captioned(name="a.srt"):
    return " ".join(cue.split("\n", 2)[2] for cue in Path(name).read_text().split("\n\n")[:-1]).split()


def test_the_same_text_again_speaks_nothing_and_the_parts_stay(command):
    assert len(command(BOOK, *KEEP)) > 10
    assert sorted(seed for _, seed in command.client.requests) == sorted(
        1 ^ number for number in range(len(command.client.requests))
    )
    first = audio()
    for _ in range(2):
        assert command(BOOK, *KEEP[1:]) == []
        assert "The parts stay in a.wav.parts" in command.err
    assert np.array_equal(audio(), first)


@pytest.mark.parametrize("book", [BOOK, " ".join(SENTENCES)], ids=["paragraphs", "one paragraph"])
@pytest.mark.parametrize("at", [0, 2, 50, 119])
def test_a_corrected_sentence_speaks_only_its_segment(command, book, at):
    command(book, *KEEP)
    before, longer = audio(), SENTENCES[at].replace(" ", " very, very, very, very, very, very late ", 1)
    [spoken] = command(edited := book.replace(SENTENCES[at], longer), *KEEP)
    assert longer in spoken and len(spoken) < SEGMENT + 50
    assert 0 < changed(before, audio()) <= 24 * len(spoken)
    assert captioned() == edited.split()
    assert command(edited, *KEEP) == []


def test_a_new_paragraph_shifts_every_later_part_and_only_it_is_spoken(command):
    added, *paragraphs = (" ".join(sentences(9, seed))[:400].strip() + "." for seed in range(21))
    command(book := "\n\n".join(paragraphs), *KEEP)
    before, edited = audio(), f"{added}\n\n{book}"
    assert not set(parts.split(plain.read(edited))) & set(parts.split(plain.read(book)))
    assert command(edited, *KEEP) == [added]
    assert np.array_equal(audio()[-len(before) :], before)
    assert len(Progress(Path("a.wav.parts")).files()) == 11
    assert command(f"Preface\n\n{edited}".replace(f"{paragraphs[7]}\n\n", ""), *KEEP) == ["# Preface"]


@pytest.mark.parametrize("seed", range(6))
def test_after_any_edits_every_word_and_pause_is_as_in_a_first_run(command, seed):
    draw = random.Random(seed)
    gaps = [" "] * draw.choice([4, 60]) + ["\n\n", "\n", ' <break time="1s"/> ', '\n\n<break time="2s"/>\n\n']
    gaps += ["\n\n* * *\n\n", " *Yes* &amp; no. "]
    pieces = [each for sentence in sentences(60, seed) for each in (sentence, draw.choice(gaps))]
    for edit in range(4):
        command("".join(pieces), *KEEP)
        command("".join(pieces), "--seed=1", "-ob.wav", "--captions=b.srt")
        assert [word for word in captioned() if word != "*"] == [w for w in captioned("b.srt") if w != "*"]
        assert np.count_nonzero(audio() == 0) == pytest.approx(np.count_nonzero(audio("b.wav") == 0), abs=5)
        assert command("".join(pieces), *KEEP) == []
        for _ in range(3):
            at = 2 * draw.randrange(len(pieces) // 2)
            new = sentences(draw.randrange(3), seed=1000 * edit + at + 100)
            pieces[at : at + draw.choice([0, 2])] = [each for one in new for each in (one, draw.choice(gaps))]
            pieces[2 * draw.randrange(len(pieces) // 2) + 1] = draw.choice(gaps)


def test_a_pronunciation_speaks_only_the_segments_that_use_it(command):
    command(BOOK, *KEEP)
    first, flags = audio(), (*KEEP, "--pronunciations=words.txt")
    Path("words.txt").write_text("Aoife = ee fa\nTHE = tee aitch ee")
    assert command(BOOK, *flags) == []
    for said in "shiv awn", "shi von":
        Path("words.txt").write_text(f"siobhan = {said}")
        [spoken] = command(BOOK, *flags)
        assert "Siobhan" in spoken and len(spoken) < SEGMENT
        assert 0 < changed(first, audio()) <= 24 * (len(spoken) + 1)
    assert command(BOOK, *KEEP) == []
    assert np.array_equal(audio(), first)


@pytest.mark.parametrize(
    "text", ["New\nYork", "*New* York", "New&nbsp;York", "<b>New</b> york", "[New](a.html) York", "Ｎew York"]
)
def test_a_pronunciation_is_found_behind_markup(text):
    assert list(Pronunciations({"New York": "noo york", "Ne": "x"}).used_in(text).values()) == ["noo york"]


def test_one_sentence_is_redone_with_another_seed_and_stays_so(command):
    command(BOOK, *KEEP)
    first = audio()
    [spoken] = command(BOOK, *KEEP, "--redo=then siobhan, crossed", "--redo-seed=77")
    assert command.client.requests == [(spoken, 77)]
    assert SENTENCES[50] in spoken and len(spoken) < SEGMENT
    second = audio()
    assert len(second) == len(first) and 0 < changed(first, second) <= 24 * len(spoken)
    assert command(BOOK, *KEEP) == []
    assert np.array_equal(audio(), second)

    # It also outlasts an edit elsewhere in its part.
    command(BOOK.replace(SENTENCES[55], "Dawn came."), *KEEP)
    assert second[np.argmax(first != second) :][:500].tobytes() in audio().tobytes()
    command(BOOK, *KEEP, "--redo=Siobhan")
    assert f"--redo-seed {command.client.requests[0][1]}." in command.err


def test_chinese_is_spliced_too(command):
    text = "".join(f"第{number}天早上他们沿着河边走了很久才到家。" for number in range(30))
    command(text, *KEEP, "--language=zh")
    [spoken] = command(text.replace("第17天早上", "第17天晚上"), *KEEP, "--language=zh")
    assert "晚上" in spoken and len(spoken) < 90
    [spoken] = command(text, *KEEP, "--language=zh", "--redo=第8天")
    assert "第8天" in spoken and len(spoken) < 90


def test_a_tag_around_old_words_speaks_them_again(command):
    command(text := "\n\n".join(PARAGRAPHS[:2]), *KEEP)
    assert command(tagged := f"<em>{text}</em>", *KEEP) == [tagged]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--redo=Siob"], "is not in the text"),
        (["--redo=harbour"], "places: give more of its words"),
        (["--redo=..."], "needs some words"),
        (["--redo=Siobhan", "--chapters=2"], "is not in the text"),
        (["--redo-seed=1"], "needs --redo"),
        (["--chapters=3"], "not within 1-2"),
        (["--chapters=0"], "not within 1-2"),
        (["--chapters=1,,2"], "numbers and ranges"),
    ],
)
def test_a_bad_choice_speaks_and_writes_nothing(command, tmp_path, flags, cause):
    assert command(BOOK, *KEEP, *flags, status=1) == []
    assert cause in command.err
    assert list(tmp_path.iterdir()) == []


def test_chosen_chapters_sound_as_in_the_whole_book_and_count_towards_it(command):
    command(BOOK, "--list-chapters")
    assert command.out == "1\tChapter 1\n2\tChapter 2\n"
    whole = command(BOOK, "--seed=1", "-ob.wav")
    second = command(BOOK, *KEEP, "--chapters=2-")
    assert sounds(audio())[0][0] == 0
    assert np.array_equal(audio(), audio("b.wav")[-len(audio()) :])
    assert sorted(command(BOOK, *KEEP) + second) == whole
    assert np.array_equal(audio(), audio("b.wav"))


def test_an_interrupted_run_ends_as_an_unbroken_one(command):
    def fail(text):
        if "Siobhan" in text:
            raise Unavailable("gone")

    command(BOOK, "--seed=1", "-ob.wav")
    command.client.before = fail
    first = command(BOOK, *KEEP[1:], status=1)
    command.client.before = lambda text: None
    assert first and not set(first) & set(command(BOOK, *KEEP[1:]))
    assert np.array_equal(audio(), audio("b.wav"))
    assert not Path("a.wav.parts").exists()


@pytest.mark.parametrize("place", [0, 7])
def test_a_part_of_format_1_is_moved_to_format_2_and_then_survives_a_shift(command, place):
    stored = Progress(Path(shutil.copytree(ROOT / "tests/stored/narration-1.wav.parts", "a.wav.parts")))
    [old] = stored.files()
    speech, identity = stored.load(old.stem), speaker.computed(command.client, "xtts", "", {}).identity
    settings = progress.key(identity | {"seed": 1})
    old.rename(old.with_stem(progress.key({"settings": settings, "text": "Voilà.", "seed": 1 ^ place})))
    assert command("Voilà.", *KEEP) == []
    [new] = stored.files()
    assert b'"format": 2' in new.read_bytes() and stored.load(new.stem) == speech
    assert command("Good day.\n\nVoilà.", *KEEP) == ["Good day."]


def test_a_stored_part_of_format_2_is_found_and_opens(command):
    stored = Progress(Path(shutil.copytree(ROOT / "tests/stored/narration-2.wav.parts", "a.wav.parts")))
    [(name, source)] = stored.sources().items()
    assert source == Source("Voilà, Zoë.", source.settings, {"Zoë": "zo ee"})
    assert stored.load(name) == Speech(
        b"\x01\x00\xff\xff\x00\x40",
        24000,
        [("Voilà, Zoë.", 0, 0.000125)],
        (("Voilà,", 0, 0.00005), ("Zoë.", 0.00005, 0.000125)),
    )
    Path("words.txt").write_text("Zoë = zo ee", "utf-8")
    assert command("Voilà, Zoë.", "--seed=1", "-oa.wav", "--pronunciations=words.txt") == []
    assert "Resuming: 1 of 1" in command.err and stored.has(name)
