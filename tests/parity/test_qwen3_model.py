"""Qwen3-TTS's prompts and plain PyTorch talker against the reference's, with no server."""

import functools

import numpy as np
import pytest
import torch

from references.qwen3 import reference_model
from support import DEVICE, as_tensor, qwen3_server
from support.qwen3_modes import MODES, modes_of, reference_of, talker_inputs
from tritone.families.qwen3.checkpoint import Checkpoint
from tritone.families.qwen3.checkpoint.talker import build
from tritone.families.qwen3.prompts import Prompts
from tritone.nn.layers import Layers

FRAMES = 4
CASES = [*((mode, "1b7") for mode in MODES), (modes_of("custom_voice", "0b6")[0], "0b6")]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    @functools.lru_cache(1)
    def of(kind, size):
        folder = qwen3_server.write(tmp_path_factory.mktemp(kind), kind, size)
        with DEVICE:
            talker, weights = build(str(folder), Layers())
        talker.load_state_dict(dict(weights))
        return Checkpoint(str(folder)), talker, reference_model(folder, device=str(DEVICE))

    return of


@torch.inference_mode()
def frames_after(talker, checkpoint, inputs, codes):
    """The greedy frame that follows the prompt and each beginning of `codes`, with no penalty."""
    prompts = Prompts(checkpoint)
    opening = prompts.opening({name: as_tensor(name, value) for name, value in inputs.items()})
    rows, text = prompts.prompt(opening, inputs["text_tokens"])
    later = np.column_stack([text.take(range(len(codes) - 1), mode="clip"), codes[:-1]])
    tokens = torch.tensor(np.concatenate([rows, later]), device=DEVICE)
    vectors = torch.zeros(len(tokens), checkpoint.config.talker.width, device=DEVICE)
    if opening.vector is not None:
        vectors[len(opening.rows) - 2] = torch.tensor(opening.vector)
    hidden = talker.transform(talker.embed(tokens, None, None, vectors))[-len(codes) :]
    first = talker.logits(hidden)[:, : talker.codebook_size].argmax(1)
    return talker.complete_frames(hidden, first, lambda logits, _: logits.argmax(1)).cpu().numpy()


@pytest.mark.parametrize(("mode", "size"), CASES)
def test_each_mode_gives_the_references_codes(models, mode, size):
    checkpoint, talker, reference = models(MODES[mode].kind, size)
    inputs = talker_inputs(reference, checkpoint, mode)
    expected, _ = reference_of(reference, mode, FRAMES, repetition_penalty=1.0)
    assert len(expected) > 1 and np.array_equal(frames_after(talker, checkpoint, inputs, expected), expected)
    other = frames_after(talker, checkpoint, inputs | {"language": "fr"}, expected)
    assert not np.array_equal(other, expected), "another language should give other codes"
