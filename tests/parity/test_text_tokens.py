"""Token ids against the reference's, and for vocabularies that lack something."""

import json
import subprocess
from types import SimpleNamespace

import pytest
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

from support import DATA, ROOT, environment
from tritone.core.errors import InvalidArgumentError
from tritone.families.xtts.checkpoint.tokenizer import Tokenizer
from tritone.text import has_speech
from tritone.text.detect import detect
from tritone.text.languages import LIMITS
from tritone.text.romanize import romanize

VOCABULARY = DATA / "xtts/vocab.json"
TEXTS = json.loads((ROOT / "tests/support/oracle/texts.json").read_text(encoding="utf-8"))
MESSY = st.lists(
    st.sampled_from(
        [*"0123456789  .,:/-%°$€+'\n#½²*_[]xé", "00", "2024", "km", "XIV", "Dr.", "ﷺ", "中", "っ"]
    ),
    max_size=30,
).map("".join)


def tokenizer(vocabulary, max_text_tokens=401):
    return Tokenizer(SimpleNamespace(vocab=vocabulary), SimpleNamespace(max_text_tokens=max_text_tokens))


def ids(tokenizer, text, language="en"):
    return [token for segment in tokenizer.segments(text, language) for token in segment.tokens.tolist()]


@pytest.fixture(scope="module")
def published():
    if not VOCABULARY.exists():
        pytest.skip(f"the published vocabulary is not in {DATA}")
    return tokenizer(VOCABULARY)


@pytest.fixture(scope="module")
def reference_ids(published):
    python = environment("oracle")
    return json.loads(subprocess.check_output([python, ROOT / "tests/support/oracle/texts.py", VOCABULARY]))


@pytest.mark.parametrize("language", TEXTS)
def test_ids_equal_the_reference(published, reference_ids, language):
    semicolon = tokenizers.Tokenizer.from_file(str(VOCABULARY)).token_to_id(";")
    for text, expected in zip(TEXTS[language], reference_ids[language], strict=True):
        if language in ("fr", "it", "pt") and text.endswith("."):  # which the model would say aloud
            expected = [*expected[:-1], semicolon]
        assert ids(published, text, language) == expected, text


def test_every_language_is_compared_and_detected():
    assert {language[:2] for language in TEXTS} == set(LIMITS)
    for language, texts in TEXTS.items():
        assert {detect(text) for text in texts} == {language[:2]}


def test_auto(published):
    assert ids(published, "Wir haben 21 Gäste.", "auto") == ids(published, "Wir haben 21 Gäste.", "de")
    assert [detect(text) for text in ("Hello.", "OK", "42", "我用 Python 和 Docker")] == [
        "en",
        "en",
        "en",
        "zh",
    ]


def test_japanese_counters_are_romanised_as_they_sound():
    assert romanize("四月、九時、三十分", "ja") == "shi gatsu, ku ji, sanjuppun"


def test_a_language_that_the_vocabulary_lacks_is_refused(checkpoint):
    with pytest.raises(InvalidArgumentError, match=r"cannot speak language 'de'.* no \[de\]; it has en"):
        checkpoint.tokenizer.segments("Hallo", "de")


def test_a_close_call_goes_to_a_language_of_the_checkpoint(checkpoint):
    assert ids(checkpoint.tokenizer, "Merhaba", "auto") == ids(checkpoint.tokenizer, "Merhaba")


def test_characters_that_the_vocabulary_lacks_get_stand_ins(checkpoint):
    written, plain = "“Zoë’s café”—Straße and/or Łódź…", "zoe's cafe, strasse and or lodz..."
    assert ids(checkpoint.tokenizer, written) == ids(checkpoint.tokenizer, plain)


def test_a_segment_is_shortened_to_the_checkpoints_tokens(model_folder):
    text = "one two three ﷺ four five six " * 9
    found = tokenizer(model_folder / "vocab.json", 40).segments(text, "en")
    assert max(len(segment.tokens) for segment in found) <= 40
    assert " ".join(segment.written for segment in found) == text.strip()


@settings(max_examples=400)
@given(st.text() | MESSY, st.sampled_from(list(LIMITS)))
def test_any_text_is_tokenised_or_refused(published, text, code):
    try:
        segments = published.segments(text * 5, code)
    except InvalidArgumentError:
        assert not has_speech(text * 5)
        return
    for segment in segments:
        assert len(segment.reading.lower()) <= LIMITS[code]
        assert not any(map(str.isdecimal, segment.reading.lower()))
        assert len(segment.tokens) <= 401
        assert 1 not in segment.tokens  # [UNK]


@pytest.mark.parametrize(
    ("text", "readings"), [("A", ["a"]), ("Go.\n\nI", ["go.", "i"]), ("\x1b[1;31mRed\x1b[0m.", ["red."])]
)
def test_single_letters_and_colour_codes(checkpoint, text, readings):
    assert [segment.reading.lower() for segment in checkpoint.tokenizer.segments(text, "en")] == readings
