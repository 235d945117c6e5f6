"""XTTS's word times, from the attention weights to the words."""

import types

import numpy as np
import pytest
import torch

from support import DEVICE
from tritone.core.errors import UnavailableError
from tritone.families.xtts import alignment_heads
from tritone.families.xtts.checkpoint import Checkpoint
from tritone.families.xtts.checkpoint.builtin_voices import builtin_voices
from tritone.families.xtts.frames import SAMPLES_PER_FRAME, Grid
from tritone.families.xtts.model.latents import LatentExtractor
from tritone.families.xtts.prompts import Prompts
from tritone.serving import head_choice, word_timer
from tritone.serving.alignment import LOOKAHEAD, align
from tritone.serving.word_timer import HeadsClient, WordTimer

PATH = np.repeat([1, 2, 3, 5, 6, 7, 8, 9, 11], [2, 3, 1, 4, 2, 2, 1, 3, 2])
DIAGONAL = np.eye(12, dtype=np.float32)[PATH]
HEADS = [(3, 1), (1, 2), (3, 0)]


@pytest.fixture(scope="module")
def nano():
    return Checkpoint("nano")


@pytest.fixture(scope="module")
def voices(nano):
    return np.stack([voice.gpt_cond_latent for voice in builtin_voices(nano.files).values()])


def test_a_stray_glance_does_not_move_the_path():
    attention = DIAGONAL * 0.8
    attention[7] = np.eye(12)[9]
    attention[14] = np.eye(12)[0]
    assert align(attention)[:14].tolist() == PATH[:14].tolist()
    assert align(attention)[15:].tolist() == PATH[15:].tolist()


@pytest.mark.parametrize("seed", range(5))
def test_neither_later_tokens_nor_padding_change_a_settled_position(seed):
    attention = np.random.default_rng(seed).dirichlet(np.full(12, 0.2), 20).astype(np.float32) + DIAGONAL / 4
    whole = align(attention)
    assert (np.diff(whole) >= 0).all() and len(set(whole)) > 3
    assert align(np.pad(attention, [(0, 7), (0, 5)]))[:20].tolist() == whole.tolist()
    for tokens in range(LOOKAHEAD + 1, 20):
        assert align(attention[:tokens])[:-LOOKAHEAD].tolist() == whole[: tokens - LOOKAHEAD].tolist()


def test_only_heads_that_follow_the_whole_text_are_chosen():
    resting, even = np.eye(12)[[0] * 20], np.full((20, 12), 1 / 12)
    attention = np.stack([resting, DIAGONAL * 0.85, even, DIAGONAL[::-1], DIAGONAL * 0.9, DIAGONAL / 2])
    heads = [(0, head) for head in range(6)]
    assert head_choice.choose(heads, [attention]) == [(0, 4), (0, 1)]
    assert head_choice.choose(heads, [attention[[0, 2]]]) == []


def test_the_choice_is_kept_for_its_checkpoint_alone(nano, checkpoint, tmp_path, monkeypatch):
    monkeypatch.setenv("TRITONE_HOME", str(tmp_path))
    assert alignment_heads.cached(nano, list) == []
    assert alignment_heads.cached(nano, lambda: [(1, 1)]) == [(1, 1)]
    assert alignment_heads.cached(nano, lambda: [(2, 2)]) == [(1, 1)]
    [file] = tmp_path.glob("*/*.json")
    assert alignment_heads.cached(checkpoint, lambda: [(0, 1)]) == [(0, 1)]
    for damaged in ("[[1, ", "[[99, 0]]", "7"):
        file.write_text(damaged)
        assert alignment_heads.cached(nano, lambda: [(2, 2)]) == [(2, 2)]
    monkeypatch.setenv("TRITONE_HOME", str(file))  # nothing can be written below a file
    assert alignment_heads.cached(nano, lambda: [(3, 3)]) == [(3, 3)]


def test_an_operator_can_name_the_heads(nano):
    assert alignment_heads.named("3:1, 4:0", nano) == [(3, 1), (4, 0)]
    with pytest.raises(ValueError, match="from 0:0 to 6:3, not '7:0'"):
        alignment_heads.named("3:1,7:0", nano)
    with pytest.raises(ValueError, match="at most 8"):
        alignment_heads.named("3:1," * 9, nano)


def attention_in_the_model(extractor, voice, prompt, tokens, head):
    """From the queries and keys of the ordinary pass."""
    seen, model, rows = [], extractor._model, len(prompt) + len(tokens) - 1
    with model.h[head[0]].attn.attend.register_forward_pre_hook(lambda _, given: seen.extend(given)):
        extractor(voice, [prompt], [tokens])
    query, key = (x[0].unflatten(-1, (4, -1))[:, head[1]] for x in seen[:2])
    mask = torch.full((rows, rows), -torch.inf, device=DEVICE).triu(1)
    return (query @ key.T / 8 + mask).softmax(-1)[len(prompt) - 1 :, len(voice) : len(prompt) - 1]


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.float16, 0.03)])
def test_the_search_sees_the_attention_that_the_model_used(nano, voices, dtype, tolerance):
    text = nano.tokenizer.segments("A rather longer one.", "en")[0].tokens
    voice, [prompt] = Prompts(nano).read({"gpt_cond_latent": voices[0], "text_tokens": text})
    spoken = voice, prompt, np.random.default_rng(0).integers(0, 500, 30)
    exact, extractor = (LatentExtractor(nano, DEVICE, each) for each in (torch.float32, dtype))
    attention = dict(zip(alignment_heads.every_head(nano), extractor.text_attention(*spoken), strict=True))
    expected = np.stack([attention_in_the_model(exact, *spoken, head).cpu() for head in HEADS])
    assert expected.max() > 0.5 and abs(expected - [attention[head] for head in HEADS]).max() < tolerance


def pace(grid):
    return grid.frames_per_token, SAMPLES_PER_FRAME, 24_000


@pytest.mark.parametrize("speed", [0.25, 1, 1.7])
def test_each_word_comes_once_with_the_audio_in_which_it_ends(nano, speed):
    [segment], grid = nano.tokenizer.segments("Pay $2, é 👍 now.", "en"), Grid(nano.config, speed)
    spelling = nano.tokenizer.spelling(segment.tokens)
    assert "".join(spelling) == "pay two dollars, e now." and len(spelling) == 24
    path = np.repeat(np.arange(24), 2)  # a letter takes two tokens, and the language's tag comes first
    whole = WordTimer(segment, spelling, *pace(grid)).take(path, grid.frames(48), True)
    assert [word.text for word in whole] == ["Pay", "$2,", "é", "👍", "now."]
    letters = np.array([word[1:] for word in whole]) * speed * 22050 / 1024 / 2 - 1
    assert letters.round(2).tolist() == [[0, 3], [4, 15], [17, 18], [18, 18], [19, 22]]

    timer, streamed, sent = WordTimer(segment, spelling, *pace(grid)), [], 0
    for tokens in range(LOOKAHEAD + 1, 49):
        stop = grid.frames(48) if tokens == 48 else timer.settled_frames(tokens)
        words = timer.take(path[:tokens], stop, tokens == 48)
        assert all(sent < round(word.end * 24_000) / SAMPLES_PER_FRAME <= stop for word in words)
        streamed, sent = streamed + words, stop
    assert streamed == whole


def test_words_that_were_cut_off_have_no_length(nano):
    [segment], grid = nano.tokenizer.segments("One two three", "en"), Grid(nano.config, 1)
    timer = WordTimer(segment, nano.tokenizer.spelling(segment.tokens), *pace(grid))
    _, two, three = timer.take(np.arange(7), grid.frames(7), True)
    assert two.start < two.end == three.start == three.end == grid.frames(7) * SAMPLES_PER_FRAME / 24_000


async def test_heads_are_asked_for_once_and_a_failure_is_told_once(capsys, monkeypatch):
    answers, clock = [UnavailableError("xtts_latents did not answer")] * 2 + [[[3, 1]], []], [0]
    monkeypatch.setattr(word_timer, "time", types.SimpleNamespace(monotonic=lambda: clock[0]))

    async def stage(inputs, outputs):
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return {"heads": np.int32(answer)}

    client = HeadsClient(stage)
    assert [await client.heads({}) for _ in range(2)] == [None, None]
    assert capsys.readouterr().err.count("proportional: xtts_latents did not answer") == 1
    assert [(await client.heads({})).tolist() for _ in range(2)] == [[[3, 1]]] * 2
    clock[0] = 60
    assert await client.heads({}) is None and "no attention head" in capsys.readouterr().err
