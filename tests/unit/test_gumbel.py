"""The Gumbel sampler against the logits processors of `transformers`, and its kernel against a sort."""

import itertools

import pytest
import torch
import transformers

from support import DEVICE
from tritone.engine.gumbel import GumbelSampler, sample_in_torch
from tritone.engine.kernels.gumbel import sample_on_gpu

VOCAB, DRAWS = 1026, 2000
SAMPLER = GumbelSampler(DEVICE)


def sampled(logits, settings, draws):
    rows = (x.to(DEVICE).expand(len(draws), -1).contiguous() for x in (logits, torch.tensor(settings)))
    return SAMPLER(*rows, draws.to(DEVICE)).cpu()


@pytest.mark.parametrize("settings", [(0.75, 50, 0.85), (1.0, VOCAB, 1.0), (2.0, 3, 1.0), (1.0, 50, 0.01)])
def test_the_distribution_is_that_of_transformers(settings):
    temperature, top_k, top_p = settings
    logits = 3 * torch.randn(1, VOCAB, generator=torch.Generator().manual_seed(top_k))
    warpers = [
        transformers.TemperatureLogitsWarper(temperature),
        transformers.TopKLogitsWarper(top_k),
        transformers.TopPLogitsWarper(top_p),
    ]
    expected = DRAWS * transformers.LogitsProcessorList(warpers)(None, logits.clone()).softmax(1)[0]
    tokens = sampled(logits, settings, torch.arange(DRAWS) / DRAWS)
    assert expected[tokens].min() > 0
    assert ((tokens.bincount(minlength=VOCAB) - expected).abs() < 4 * expected.sqrt() + 2).all()


def test_rounding_seldom_changes_the_token():
    generator = torch.Generator().manual_seed(0)
    logits, error = torch.randn(2, DRAWS, VOCAB, generator=generator)
    draws = torch.rand(DRAWS, generator=generator)
    exact, rounded = (sampled(3 * logits + by * error, (0.9, VOCAB, 0.95), draws) for by in (0, 3e-3))
    assert (exact != rounded).sum() < 12


@pytest.mark.parametrize(("vocab", "ties"), [(600, False), (300, True), (9000, False)])
def test_the_kernel_picks_the_tokens_of_a_sort(vocab, ties):
    torch.manual_seed(0)
    choices = itertools.product((0.6, 5), (1, 7, 200, 2**24), (0, 0.31, 0.9, 1))
    settings = torch.tensor(list(choices), device=DEVICE)
    logits = torch.randn(len(settings), vocab, device=DEVICE) - 2
    logits = logits.round() if ties else logits
    logits[::3, 129:] = -torch.inf
    given = logits, settings, torch.rand(len(settings), device=DEVICE), SAMPLER.noise
    assert sample_on_gpu(*given).tolist() == sample_in_torch(*given).tolist()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_an_overflow_gives_a_token_of_the_vocabulary():
    logits = torch.randn(4, 100, device=DEVICE)
    logits[0], logits[1], logits[2, ::2], logits[3, 5:9] = torch.nan, -torch.inf, torch.nan, torch.inf
    settings = torch.tensor([[1, 3, 0.5]] * 4, device=DEVICE)
    tokens = sample_on_gpu(logits, settings, torch.full([4], 1 - 2**-24, device=DEVICE), SAMPLER.noise)
    assert tokens.min() >= 0 and tokens.max() < 100
