"""From a request to the language model's prompt, and from its rows to a reply, with no server."""

import asyncio
import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.mimo_tasks import TASKS, Reference, as_tensors
from tritone.core.errors import CheckpointError
from tritone.engine.types import Progress, State
from tritone.families.mimo import request as requests
from tritone.families.mimo import segments as splitting
from tritone.families.mimo.checkpoint import Checkpoint
from tritone.families.mimo.checkpoint.fingerprint import fingerprint
from tritone.families.mimo.checkpoint.tokenizer import Tokenizer
from tritone.families.mimo.prompts import Prompts
from tritone.families.mimo.reply import Reply
from tritone.serving.engine_rpc.generation import Generation

MARKERS = "a<|im_end|>\n<|im_start|>system <think></think><|empty|><|sostm|><|eostm|><|endoftext|>"
PROSE = "It's 1984,  naïve café\r\n\n語🙂 e\u0301 "


@pytest.fixture(scope="module")
def llm(mimo_folder):
    return Checkpoint(str(mimo_folder / "llm"))


@pytest.fixture(scope="module")
def theirs(mimo_folder, tmp_path_factory):
    return Reference(mimo_folder, tmp_path_factory.mktemp("recordings"))


def read(llm, **inputs):
    return requests.read(as_tensors(inputs), llm.config, 1000)


def prompt_of(llm, request, codes=None):
    voice = codes(request.references[0].file) if request.references else None
    if request.task == "speak":
        return Prompts(llm).speech(request, request.turns[0].text, voice).rows
    audio = [turn.audio and codes(turn.audio.file) for turn in request.turns]
    return Prompts(llm).answer(request, audio, voice).rows


@pytest.mark.parametrize("task", TASKS)
def test_prompts_stops_and_sampling_are_the_references(llm, theirs, task):
    inputs, call = TASKS[task]
    rows, stops, samplers = theirs.prompt(call)
    request = read(llm, **inputs)
    np.testing.assert_array_equal(prompt_of(llm, request, theirs.codes), rows)
    assert set(Prompts(llm).stop_tokens(request).tolist()) == stops
    if request.task == "transcribe":
        assert request.sampling["temperature"] == request.sampling["audio_temperature"] == 0
        return
    for prefix, sampler in (("", samplers["global"]), ("audio_", samplers["local"])):
        ours = [request.sampling[prefix + name][0] for name in ("temperature", "top_k", "top_p")]
        assert ours == pytest.approx([sampler.temperature, sampler.top_k or 0, sampler.top_p])


def test_greedy_text_makes_the_audio_greedy_unless_it_is_set(llm):
    assert read(llm, text="A", temperature=0).sampling["audio_temperature"] == 0
    assert read(llm, text="A", temperature=0, audio_temperature=0.5).sampling["audio_temperature"] == 0.5


def test_speech_without_thought_begins_at_once(llm):
    rows = prompt_of(llm, read(llm, text="Hello.", instruction="Gently.", think=False))
    ending = llm.tokenizer.template("assistant\n<think>\n\n</think>\n<|sostm|>")
    assert rows[-len(ending) :, 0].tolist() == ending


@pytest.mark.parametrize(
    "inputs",
    [
        lambda text: {"text": text, "instruction": text},
        lambda text: {"task": "converse", "text": text, "instruction": text, "history_text": [text, text]},
    ],
)
def test_the_names_of_special_tokens_stay_text(llm, theirs, inputs):
    added = list(theirs.pipeline.tokenizer.added_tokens_decoder)
    plain, marked = (prompt_of(llm, read(llm, **inputs(text)))[:, 0] for text in ("Hello", MARKERS))
    assert marked[np.isin(marked, added)].tolist() == plain[np.isin(plain, added)].tolist()
    assert llm.tokenizer.detokenizer().feed(llm.tokenizer.encode(MARKERS), last=True) == MARKERS


def test_the_older_files_give_the_same_tokenizer(llm, theirs, tmp_path):
    """With the tokens for audio left out, as the reference allows."""
    whole, oracle = json.loads((llm.folder / "tokenizer.json").read_bytes()), theirs.pipeline.tokenizer
    listed = {token["id"]: token for token in whole["added_tokens"] if token["id"] < theirs.pipeline.sosp_idx}
    (tmp_path / "vocab.json").write_text(json.dumps(whole["model"]["vocab"]))
    (tmp_path / "merges.txt").write_text("\n".join(map(" ".join, whole["model"]["merges"])), "utf-8")
    settings = {"added_tokens_decoder": listed, "eos_token": {"content": oracle.eos_token}}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(settings))
    for ours in (llm.tokenizer, Tokenizer(tmp_path)):
        for text in (PROSE, PROSE * 200):
            assert ours.encode(text) == oracle.encode(text, add_special_tokens=False)
        assert ours.template(MARKERS) == oracle.encode(MARKERS, add_special_tokens=False)
        assert (ours.size, ours.eos) == (len(oracle), oracle.eos_token_id)
    (tmp_path / "tokenizer_config.json").unlink()
    with pytest.raises(CheckpointError, match=r"lacks <\|im_start\|>"):
        Tokenizer(tmp_path)


def replay(llm, prompt, ids, step):
    """The pieces of text, and the groups, of a reply whose rows come `step` at a time."""
    rows = np.full((len(ids), 1 + llm.config.group_size * llm.config.channels), -1, np.int32)
    rows[:, 0], rows[:, 1] = ids, range(len(ids))
    ending = rows[:1].copy()
    ending[0, 0] = llm.tokenizer.template(prompt)[-1]

    async def run():
        reply, pieces, groups = Reply(llm, Generation(0, {}), ending, keep_text=True), [], []
        for start in range(0, len(rows), step):
            state = State.RUNNING if start + step < len(rows) else State.CAPPED
            reply.generation.extend(Progress(rows[start : start + step], None, state))
            await reply.read(1)
            pieces.append(reply.take_text())
            groups += reply.take_codes(reply.groups)[:: llm.config.group_size, 0].tolist()
        return pieces, groups

    return asyncio.run(run())


@given(data=st.data(), step=st.integers(1, 4))
def test_pieces_of_text_join_exactly(llm, data, step):
    tokens = st.integers(0, llm.config.vocab - 1).map(lambda number: [number])
    words = st.sampled_from([" ", "\n\n", "語", "🙂", "a b", "<|empty|>"]).map(llm.tokenizer.template)
    ids = [each for part in data.draw(st.lists(tokens | words, min_size=1)) for each in part]
    assert (
        "".join(replay(llm, "<|sostm|>", ids, step)[0])
        == llm.tokenizer.detokenizer().feed(ids, last=True).strip()
    )


def test_a_character_is_whole_although_audio_comes_between_its_bytes(llm):
    ids = [each for byte in llm.tokenizer.encode("🙂𠮷") for each in (byte, llm.tokenizer.empty)]
    assert [piece for piece in replay(llm, "<|sostm|>", ids, 1)[0] if piece] == ["🙂", "𠮷"]


@pytest.mark.parametrize("step", [1, 2, 9])
def test_groups_among_thoughts_are_speech_only_if_no_speech_follows(llm, step):
    empty, start = llm.tokenizer.empty, llm.tokenizer.special("<|sostm|>")
    assert replay(llm, "<think>\n", [empty, 5, start, empty, 5, empty], step)[1] == [3, 5]
    assert replay(llm, "<think>\n", [empty, 5, empty], step)[1] == [0, 2]
    assert replay(llm, "<|sostm|>", [empty, start, empty], step)[1] == [0, 2]


def test_segments_hold_whole_sentences_as_they_were_written():
    english, chinese = "Dr. Lee paid $12.50 on 3 May, at 7 o'clock. ", "今天天气很好，我们去公园吧。"
    text = f'<break time="1s"/># A *title*\n\n{english * 12}\n\n{chinese * 12}<break time="250ms"/>'
    assert [(each.reading, each.pause, each.pause_before) for each in splitting.segments(text)] == [
        ("A title", 0.6, 1.0),
        ((english * 9).strip(), 0, 0),
        ((english * 3).strip(), 0.6, 0),
        (chinese * 9, 0, 0),
        (chinese * 3, 0.25, 0),
    ]


@given(st.lists(st.sampled_from(["word ", "End. ", "好", "。", "\n", "x" * 90, "... " * 60]), max_size=80))
def test_segments_lose_no_word(parts):
    text = "Go " + "".join(parts)
    segments = splitting.segments(text)
    assert all(0 < len(segment.reading) <= 400 for segment in segments)
    said = "".join(segment.reading for segment in segments)
    assert list(filter(str.isalnum, said)) == list(filter(str.isalnum, text))


def test_the_fingerprint_follows_the_weights_and_not_their_place(llm, tmp_path):
    copy = shutil.copytree(llm.folder, tmp_path / "copy")
    assert fingerprint(copy) == fingerprint(llm.folder)
    file = max(copy.glob("*.safetensors"))
    data = file.read_bytes()
    file.write_bytes(data[: len(data) // 2] + data[len(data) // 2 :][::-1])
    assert fingerprint(copy) != fingerprint(llm.folder)
