"""The engine's sampler against the logits processors of `transformers`, which the reference uses."""

import pytest
import torch
import transformers

from support import DEVICE
from tritone.engine import sampler
from tritone.engine.types import Sampling

VOCAB, DRAWS = 1026, 2000


def sampled(logits, seen, sampling, draws):
    settings = torch.tensor(sampler.settings_row(sampling, VOCAB))
    rows = (x.to(DEVICE).expand(len(draws), -1).contiguous() for x in (logits, settings, seen))
    return sampler.sample(*rows, draws.to(DEVICE)[:, None]).cpu()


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


@pytest.mark.parametrize("sampling", [Sampling(0, 50, 0.85, 5, 0, 1), Sampling(1, 50, 0, 5, 0, 1)])
def test_greedy_takes_the_best_token_after_the_penalty(sampling):
    logits, seen = torch.zeros(1, VOCAB), torch.zeros(1, VOCAB, dtype=torch.bool)
    logits[0, [7, 8, 9]], seen[0, 7] = torch.tensor([9.0, 2.0, 2.0]), True
    assert sampled(logits, seen, sampling, torch.tensor([0, 0.5, 0.999])).tolist() == [8, 8, 8]
