"""The engine's sampler against the logits processors of `transformers`, which the reference uses."""

import pytest
import torch
import transformers

from support import DEVICE
from tritone.engine import sampler
from tritone.engine.types import Sampling

VOCAB, DRAWS = 1026, 2000
RACE = sampler.GumbelSampler(DEVICE)


def sampled(logits, seen, sampling, draws, sample=sampler.sample):
    settings = torch.tensor(sampler.settings_row(sampling, VOCAB))
    rows = (x.to(DEVICE).expand(len(draws), -1).contiguous() for x in (logits, settings, seen))
    return sample(*rows, draws.to(DEVICE)[:, None]).cpu()


@pytest.mark.parametrize(
    ("temperature", "top_k", "top_p", "penalty"),
    [
        (0.75, 50, 0.85, 5.0),
        (1.0, 0, 1.0, 1.0),
        (2.0, 3, 1.0, 2.0),
        (0.3, 0, 0.5, 0.5),
        (1.0, 50, 0.01, 10.0),
    ],
)
def test_the_distribution_is_that_of_transformers(temperature, top_k, top_p, penalty):
    generator = torch.Generator().manual_seed(top_k)
    logits, history = 3 * torch.randn(1, VOCAB, generator=generator), torch.arange(0, VOCAB, 3)[None]
    processors = transformers.LogitsProcessorList(
        [
            transformers.RepetitionPenaltyLogitsProcessor(penalty),
            transformers.TemperatureLogitsWarper(temperature),
            transformers.TopKLogitsWarper(top_k or VOCAB),
            transformers.TopPLogitsWarper(top_p),
        ]
    )
    expected = processors(history, logits.clone()).softmax(1)[0]
    seen = torch.zeros(1, VOCAB, dtype=torch.bool).scatter(1, history, True)
    # Evenly spaced draws give each token its share to within one draw.
    draws = torch.cat([torch.arange(DRAWS) / DRAWS, torch.tensor([1 - 2**-24])])
    tokens = sampled(logits, seen, Sampling(temperature, top_k, top_p, penalty, 0, 1), draws)
    assert expected[tokens].min() > 0
    assert (tokens.bincount(minlength=VOCAB) - expected * DRAWS).abs().max() < 2.1
    tokens = sampled(logits, seen, Sampling(temperature, top_k, top_p, penalty, 0, 1), draws, RACE)
    assert expected[tokens].min() > 0
    errors = (tokens.bincount(minlength=VOCAB) - expected * DRAWS).abs()
    assert (errors < 4 * (expected * DRAWS).sqrt() + 2).all()


def test_rounding_seldom_changes_the_winner_of_a_race():
    generator, sampling = torch.Generator().manual_seed(0), Sampling(0.9, 0, 0.95, 1, 0, 1)
    logits, error = torch.randn(2, DRAWS, VOCAB, generator=generator)
    seen, draws = torch.zeros(1, VOCAB, dtype=torch.bool), torch.rand(DRAWS, generator=generator)

    def changed(sample):
        exact, rounded = (sampled(3 * logits + by * error, seen, sampling, draws, sample) for by in (0, 3e-3))
        return (exact != rounded).sum()

    assert changed(RACE) < 12 and changed(sampler.sample) > 40


@pytest.mark.parametrize("sample", [sampler.sample, RACE])
@pytest.mark.parametrize("sampling", [Sampling(0, 50, 0.85, 5, 0, 1), Sampling(1, 50, 0, 5, 0, 1)])
def test_greedy_takes_the_best_token_after_the_penalty(sampling, sample):
    logits, seen = torch.zeros(1, VOCAB), torch.zeros(1, VOCAB, dtype=torch.bool)
    logits[0, [7, 8, 9]], seen[0, 7] = torch.tensor([9.0, 2.0, 2.0]), True
    assert sampled(logits, seen, sampling, torch.tensor([0, 0.5, 0.999]), sample).tolist() == [8, 8, 8]
