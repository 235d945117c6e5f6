"""Per-request sampling with no branch and no host sync, so that it runs inside a CUDA graph."""

import torch
from torch import Tensor

from tritone.engine.types import Sampling

SETTINGS = 4
_GREEDY_BELOW = 1e-5


def settings_row(sampling: Sampling, vocab: int) -> tuple[float, float, float, float]:
    if sampling.temperature < _GREEDY_BELOW:
        return 1.0, 1, 1.0, sampling.repetition_penalty
    return sampling.temperature, sampling.top_k or vocab, sampling.top_p, sampling.repetition_penalty


def sample(logits: Tensor, settings: Tensor, seen: Tensor | None, draws: Tensor) -> Tensor:
    """One token a row, by the rules of `transformers` and in its order: penalty, temperature, k, p.

    `draws` [rows, 1] are uniform on [0, 1). They are a row's only randomness, so what else is in the
    batch cannot change its token.
    """
    temperature, top_k, top_p, penalty = settings.split(1, dim=1)
    if seen is not None:
        logits = torch.where(seen, torch.where(logits < 0, logits * penalty, logits / penalty), logits)
    ranked, tokens = logits.sort(dim=1, descending=True, stable=True)
    rank = torch.arange(logits.shape[1], device=logits.device)
    chances = torch.where(rank < top_k, ranked / temperature, -torch.inf).softmax(1)
    cumulative = chances.cumsum(1)
    kept = (cumulative - chances < top_p) & (chances > 0)
    last = (kept.sum(1, keepdim=True) - 1).clamp_(min=0)
    choice = (cumulative <= draws * cumulative.gather(1, last)).sum(1, keepdim=True)
    return tokens.gather(1, torch.minimum(choice, last))[:, 0]
