"""BART's tokens, and the parts of a long text."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import snapshot_download
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from support.bart import BOS, EOS, POSITIONS, PUBLISHED, SENTENCES, article
from tritone.core.errors import CheckpointError, InvalidArgumentError
from tritone.families.bart.checkpoint import Checkpoint
from tritone.families.bart.tokenizer import Tokenizer

ROOM = POSITIONS - 2
LITERALS = "Strike <s>this</s> out, <mask> that <pad> and <unk>."
PIECES = st.sampled_from([*SENTENCES[:5], " ", "\n", "\n\n", ", ", "é", "語", "。", "🙂", "\ufffd", "x" * 90])
TEXTS = (st.text(max_size=25) | st.lists(PIECES, max_size=150).map("".join)).filter(str.strip)


@pytest.fixture(scope="module")
def vocab(bart_folder):
    return Checkpoint(str(bart_folder)).config.vocab


@pytest.fixture(scope="module")
def tokenizer(bart_folder, vocab):
    return Tokenizer(bart_folder, POSITIONS, vocab)


@pytest.fixture(scope="module")
def oracle(bart_folder):
    return AutoTokenizer.from_pretrained(bart_folder)


def decode(tokenizer, ids):
    return tokenizer.detokenizer().feed(ids.tolist(), last=True)


def pieces(tokenizer, ids):
    stream = tokenizer.detokenizer()
    return [*(stream.feed([each], last=False) for each in ids.tolist()), stream.feed([], last=True)]


def parts(tokenizer, text):
    return [decode(tokenizer, source) for source in tokenizer.sources(text)]


@given(TEXTS)
def test_parts_fit_the_encoder_and_hold_the_whole_text(tokenizer, oracle, text):
    sources, expected = tokenizer.sources(text), oracle(text, split_special_tokens=True).input_ids
    if len(expected) <= POSITIONS:
        assert [source.tolist() for source in sources] == [expected]
    else:
        assert all(ROOM / 3 < len(source) - 2 <= ROOM for source in sources)
        assert all((source[0], source[-1]) == (BOS, EOS) for source in sources)
        assert "".join("".join(parts(tokenizer, text)).split()) == "".join(text.split())


@given(st.data())
def test_text_so_far_is_never_taken_back(tokenizer, oracle, vocab, data):
    ids = np.array(data.draw(st.lists(st.integers(0, 260) | st.integers(0, vocab - 1), max_size=30)), int)
    assert "".join(pieces(tokenizer, ids)) == oracle.decode(ids, skip_special_tokens=True)


def test_a_character_comes_whole(tokenizer):
    [ids] = tokenizer.sources("語🙂")
    assert list(filter(None, pieces(tokenizer, ids))) == ["語", "🙂"]


def test_special_tokens_in_a_text_are_text(tokenizer):
    [ids] = tokenizer.sources(LITERALS)
    assert ids[1:-1].min() > 4
    assert decode(tokenizer, ids) == LITERALS


def test_one_token_too_many_gives_two_even_parts(tokenizer):
    assert [len(source) for source in tokenizer.sources(" the" * ROOM)] == [POSITIONS]
    assert [len(source) - 2 for source in tokenizer.sources(" the" * (ROOM + 1))] == [63, 64]


@pytest.mark.parametrize("between", ["\n\n", "\r\n\r\n"])
def test_parts_end_where_paragraphs_do(tokenizer, between):
    text = between.join([f"{SENTENCES[0]} {SENTENCES[1]}"] * 30)
    found = parts(tokenizer, text)
    assert "".join(found) == text
    assert len(found) > 3
    assert all(part.endswith(between) for part in found[:-1])


def test_parts_end_where_sentences_do_and_not_at_a_title(tokenizer):
    found = parts(tokenizer, "Then Dr. J. Lee, the baker, went outside. " * 40)
    assert len(found) > 3
    assert all(part.rstrip().endswith("outside.") for part in found)


def test_white_space_is_not_summarised(tokenizer):
    assert [part.strip() for part in parts(tokenizer, f"One.{' ' * 2000}Two.")] == ["One.", "Two."]
    with pytest.raises(InvalidArgumentError, match="text is empty"):
        tokenizer.sources(" \n")


def test_a_saved_tokenizer_neither_cuts_nor_pads(tokenizer, oracle, vocab, tmp_path):
    saved = json.loads(oracle.backend_tokenizer.to_str())
    saved["truncation"] = {"max_length": 8, "strategy": "LongestFirst", "stride": 0}
    (tmp_path / "tokenizer.json").write_text(json.dumps(saved))
    text = f"{article(1, 30)} {LITERALS}"
    assert parts(Tokenizer(tmp_path, POSITIONS, vocab), text) == parts(tokenizer, text)


def test_an_unusable_tokenizer_is_named(bart_folder, vocab, tmp_path):
    with pytest.raises(CheckpointError, match=f"has the id {vocab - 1}; the model has 300"):
        Tokenizer(bart_folder, POSITIONS, 300)
    shutil.copy(bart_folder / "vocab.json", tmp_path)
    with pytest.raises(CheckpointError, match=r"merges\.txt"):
        Tokenizer(tmp_path, POSITIONS, vocab)


@pytest.mark.long
@pytest.mark.parametrize("files", [["tokenizer.json"], ["vocab.json", "merges.txt"]])
def test_the_published_vocabulary(files, tmp_path):
    folder = Path(snapshot_download(PUBLISHED, allow_patterns=["*.json", "merges.txt"]))
    for name in files:
        shutil.copy(folder / name, tmp_path)
    ours, theirs = Tokenizer(tmp_path, 1024, 50264), AutoTokenizer.from_pretrained(folder)
    for text in (article(0, 40), " It 's odd , isn't it ?\r\n\n\tÇa 語 🙂 1,024  ", LITERALS):
        [ids] = ours.sources(text)
        assert ids.tolist() == theirs(text, split_special_tokens=text == LITERALS).input_ids
        assert decode(ours, ids) == theirs.decode(ids, skip_special_tokens=True) == text
