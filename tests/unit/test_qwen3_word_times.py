"""The parts of Qwen3-TTS's word times that random weights cannot exercise."""

import types

import numpy as np
import torch

from tritone.engine.runners.frames.watching import Attended
from tritone.engine.types import Progress, State
from tritone.families.qwen3.checkpoint import Checkpoint
from tritone.families.qwen3.head_search import TRIAL_HEADS, HeadSearch

FOLLOWING, RESTING = np.eye(6)[np.arange(18) // 3], np.eye(6)[[0] * 18]
# For each head, its attention with the whole text in the prompt, and with a token to each frame.
HEADS = {(0, 0): (RESTING, FOLLOWING), (0, 1): (FOLLOWING, RESTING), (1, 0): (FOLLOWING, FOLLOWING)}


async def test_a_head_for_streaming_text_must_also_follow_a_whole_text(qwen3_folder):
    trials = []

    async def generate(inputs):
        trials.append(heads := list(map(tuple, inputs[TRIAL_HEADS].tolist())))
        weights = np.stack([HEADS[head][not inputs["non_streaming_mode"][0]] for head in heads], 1)
        job = types.SimpleNamespace(heads=heads, watched=range(6), heads_apart=True)
        attended = Attended([types.SimpleNamespace(job=job)], torch.from_numpy(weights[None]), 0)
        return [Progress(np.zeros((18, 16)), None, State.STOPPED, attention=attended.of(0, 18))]

    search = HeadSearch(Checkpoint(str(qwen3_folder)), list(HEADS), generate)
    assert await search.heads(whole_text=False) == [(1, 0)]
    assert sorted(await search.heads(whole_text=True)) == [(0, 1), (1, 0)]
    assert list(map(len, trials)) == [3, 2]


def test_a_texts_tokens_spell_it(qwen3_folder):
    tokenizer = Checkpoint(str(qwen3_folder)).tokenizer
    for text in ("Voilà,  the harbour.", "你好👍 e\u0301!"):
        spelling = tokenizer.spelling(text)
        assert "".join(spelling) == text and len(spelling) == len(tokenizer.encode(text))
    assert tokenizer.spelling("a👍b") == ["a", "👍", "", "", "", "b"]
