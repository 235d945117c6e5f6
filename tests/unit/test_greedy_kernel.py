"""The greedy step's kernel against `Beams.advance`. Without a GPU, it runs in Triton's interpreter."""

import pytest
import torch

from support import DEVICE
from tritone.engine.runners.beams import greedy
from tritone.engine.runners.beams.search import Beams
from tritone.engine.types import Search

STOP, VOCAB, POSITIONS = 2, 4224, 14
COMMON = [STOP, 7, 300, 4200]  # few likely tokens, so that n-grams repeat
SEARCHES = [
    Search(STOP, STOP, POSITIONS, POSITIONS, no_repeat=3, forced_first=0, forced_last=STOP),
    Search(STOP, STOP, POSITIONS, POSITIONS, no_repeat=2),
    Search(STOP, STOP, 9, 6, no_repeat=1),
    Search(STOP, STOP, 12, 9, repetition_penalty=1.3),
    Search(STOP, STOP, 12, 5, repetition_penalty=0.9),
    Search(STOP, STOP, 2, forced_first=5, forced_last=6),
    Search(STOP, STOP, 12),
]


def started(searches):
    """The last row stays zero, as a batch's padding does."""
    with DEVICE:
        beams = Beams.zeros(len(searches) + 1, 1, POSITIONS)
        beams.start(torch.arange(len(searches)), torch.tensor(searches, dtype=torch.float32))
    return beams


def outputs(beams):
    tokens = torch.where(beams.running[:, None], beams.tokens[:, 0], beams.best).tolist()
    lengths = torch.where(beams.running, beams.length, beams.best_length).tolist()
    return beams.running.tolist(), [row[:length] for row, length in zip(tokens, lengths, strict=True)]


@pytest.mark.parametrize("offset", [0, -30])
def test_each_step_equals_pytorchs(offset):
    torch.manual_seed(offset)
    actual, expected = started(SEARCHES), started(SEARCHES)
    for _ in range(POSITIONS):
        logits = torch.randn(len(SEARCHES) + 1, 1, VOCAB, device=DEVICE) + offset
        logits[..., COMMON] += 8
        logits[..., -1] = -torch.inf
        greedy.advance(actual, logits.clone(), STOP)
        expected.advance(logits, STOP)
        assert outputs(actual) == outputs(expected)
    assert not actual.running.any()


def test_a_tie_goes_to_the_first_token_and_an_overflow_ends_with_no_tokens():
    beams = started([Search(STOP, STOP, 12)] * 2)
    logits = torch.zeros(3, 1, VOCAB, device=DEVICE, dtype=torch.float16)
    logits[..., [9, 40, 4096 + 3, 4096 + 9]] = 1
    logits[1, 0, 17] = torch.nan
    greedy.advance(beams, logits, STOP)
    assert outputs(beams) == ([True, False, False], [[STOP, 9], [], []])
