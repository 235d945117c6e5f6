"""Per-request sampling with no branch and no host sync, so that it runs inside a CUDA graph."""

import numpy as np
import torch
from torch import Tensor

from tritone.engine.types import Sampling

SETTINGS = 4
_GREEDY_BELOW = 1e-5
_TIMES = 2**22


def settings_row(sampling: Sampling, vocab: int) -> tuple[float, float, float, float]:
    if sampling.temperature < _GREEDY_BELOW:
        return 1.0, 1, 1.0, sampling.repetition_penalty
    return sampling.temperature, sampling.top_k or vocab, sampling.top_p, sampling.repetition_penalty


def sample(logits: Tensor, settings: Tensor, seen: Tensor | None, draws: Tensor) -> Tensor:
    """One token a row, by the rules of `transformers` and in its order: penalty, temperature, k, p.

    `draws` [rows, 1] are uniform on [0, 1). They are a row's only randomness, so what else is in the
    batch cannot change its token.
    """
    tokens, _, cumulative, kept = _rank(logits, settings, seen)
    last = (kept.sum(1, keepdim=True) - 1).clamp_(min=0)
    choice = (cumulative <= draws * cumulative.gather(1, last)).sum(1, keepdim=True)
    return tokens.gather(1, torch.minimum(choice, last))[:, 0]


class GumbelSampler:
    """Samples as `sample` does, but rounding seldom changes the token. It is for replies of many draws.

    Each token has an exponential waiting time, divided by its probability, and the earliest wins, which is
    the Gumbel-max trick. Rounding matters only in a tie, whereas in `sample` it matters whenever the drawn
    token has a near equal in rank. A draw selects a stretch of one fixed table of times.
    """

    def __init__(self, device: torch.device) -> None:
        times = np.random.default_rng(0).standard_exponential(_TIMES, dtype=np.float32)
        self._times = torch.from_numpy(times.clip(min=1e-12)).to(device)

    def __call__(self, logits: Tensor, settings: Tensor, seen: Tensor | None, draws: Tensor) -> Tensor:
        tokens, probabilities, _, kept = _rank(logits, settings, seen)
        starts = (draws * (_TIMES - logits.shape[1])).long()
        speeds = torch.where(kept, probabilities / self._times[starts + tokens], 0)
        return tokens.gather(1, speeds.argmax(1, keepdim=True))[:, 0]


def _rank(logits: Tensor, settings: Tensor, seen: Tensor | None) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """From the likeliest token down: its id, its probability, their sum so far, and if it may be drawn."""
    temperature, top_k, top_p, penalty = settings.split(1, dim=1)
    if seen is not None:
        logits = torch.where(seen, torch.where(logits < 0, logits * penalty, logits / penalty), logits)
    ranked, tokens = logits.sort(dim=1, descending=True, stable=True)
    rank = torch.arange(logits.shape[1], device=logits.device)
    probabilities = torch.where(rank < top_k, ranked / temperature, -torch.inf).softmax(1)
    cumulative = probabilities.cumsum(1)
    return tokens, probabilities, cumulative, (cumulative - probabilities < top_p) & (probabilities > 0)
