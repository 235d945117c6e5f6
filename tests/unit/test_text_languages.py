"""Which languages a checkpoint speaks, and which of them `auto` chooses."""

import pytest

from support.fine_tune import with_tags
from tritone.core.errors import InvalidArgumentError
from tritone.families.xtts.checkpoint import Checkpoint
from tritone.text.detect import detect, is_surely_english
from tritone.text.incremental import ClauseSplitter
from tritone.text.languages import LIMITS
from tritone.text.segments import language_of, segments

VIETNAMESE = "Tôi có 3 con mèo và 21 con chó."


@pytest.fixture(scope="module")
def nano():
    return Checkpoint("nano")


@pytest.fixture(scope="module")
def fine_tune(tmp_path_factory):
    """The tokenizer of nano with more tags, and their ids."""
    folder = tmp_path_factory.mktemp("fine-tune") / "model"
    ids = with_tags(folder, "[vi]", "[pt]", "[pt-br]", "[qq]")
    return Checkpoint(str(folder)).tokenizer, ids


@pytest.mark.parametrize("language", ["vi", "VI-vn", "auto"])
def test_a_new_tag_is_spoken_with_its_own_numbers(fine_tune, language):
    tokenizer, ids = fine_tune
    (segment,) = tokenizer.segments(VIETNAMESE, language)
    assert segment.reading == "tôi có ba con mèo và hai mươi mốt con chó."
    assert segment.tokens[0] == ids["[vi]"]


def test_each_segment_has_its_own_language_s_tag(fine_tune):
    tokenizer, ids = fine_tune
    text = "Hi" + "".join(f'<lang xml:lang="{name}">ola</lang>' for name in ("pt-BR", "pt-PT", "qq"))
    tags = [segment.tokens[0] for segment in tokenizer.segments(text, "en")]
    assert tags == [ids[tag] for tag in ("[en]", "[pt-br]", "[pt]", "[qq]")]
    with pytest.raises(InvalidArgumentError, match=r"'sw' is not supported; use en, pt, pt-br, qq, vi or"):
        tokenizer.segments("Habari", "sw")


def test_pieces_can_be_in_a_new_language(fine_tune):
    for language in ("vi", "auto"):
        clauses = ClauseSplitter(language, fine_tune[0].languages)
        assert clauses.feed(f"{VIETNAMESE} Và ") == VIETNAMESE
        assert clauses.language == "vi"


@pytest.mark.parametrize(
    ("code", "text", "expected"),
    [
        ("vi", "Tăng 12,5 🎉 [fr]", "tăng mười hai phẩy năm (fr)"),
        ("vi", "Giá 1.000₫", "giá một nghìn đồng việt nam"),
        ("vi", "Lạnh -5 độ", "lạnh âm năm độ"),
        ("uk", "- Є 40\n- Ні", "є сорок. ні."),
        ("sw", "Ni 5%", "ni asilimia tano"),
    ],
)
def test_readings_from_cldr(code, text, expected):
    assert [segment.reading for segment in segments(text, language_of(text, code))] == [expected]


@pytest.mark.parametrize("text", ["One venti caramel macchiato.", "Das ist gut so.", "Say 你好", "42"])
def test_auto_chooses_among_the_checkpoint_s_languages(nano, text):
    assert nano.tokenizer.segments(text, "auto")[0][:2] == nano.tokenizer.segments(text, "en")[0][:2]


def test_auto_refuses_a_script_that_the_checkpoint_lacks(nano):
    with pytest.raises(InvalidArgumentError, match="cannot speak language 'ru'"):
        nano.tokenizer.segments("Привет, мир.", "auto")


@pytest.mark.parametrize(
    ("text", "among", "expected"),
    [
        ("Привіт, як справи? Все добре.", [*LIMITS, "uk"], "uk"),
        ("Привет, как твои дела?", [*LIMITS, "uk"], "ru"),
        ("Guten Morgen, wie geht es?", ["en", "de"], "de"),
        ("今日は", ["en", "zh"], "zh"),
        ("42", ["ru"], "ru"),
    ],
)
def test_detection(text, among, expected):
    assert detect(text, among) == expected


def test_the_gateway_takes_no_other_language_for_english():
    assert is_surely_english("The train leaves in the morning.")
    assert not any(map(is_surely_english, [VIETNAMESE, "Saya punya tiga kucing.", "Das ist gut so."]))
