"""Qwen3-TTS's prompts and plain PyTorch talker against the reference's, with no server."""

import functools

import numpy as np
import pytest
import torch

from references.qwen3 import reference_model
from support import DEVICE, qwen3_server
from support.qwen3_modes import MODES, plain_pass, plain_talker, reference_of, talker_inputs
from tritone.families.qwen3.checkpoint import Checkpoint

FRAMES = 3
# test_qwen3.py has the ways of cloning.
CASES = [*((mode, "1b7") for mode in MODES if MODES[mode].kind != "base"), ("preset", "0b6")]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    @functools.lru_cache(1)
    def of(kind, size):
        folder = qwen3_server.write(tmp_path_factory.mktemp(kind), kind, size)
        return Checkpoint(str(folder)), plain_talker(folder), reference_model(folder, device=str(DEVICE))

    return of


@torch.inference_mode()
def frames_after(talker, checkpoint, inputs, codes):
    """The greedy frame that follows the prompt and each beginning of `codes`, with no penalty."""
    _, hidden = plain_pass(talker, checkpoint, inputs, codes)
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
