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
    tokens, _, cumulative, kept = _sort_and_filter(logits, settings, seen)
    last = (kept.sum(1, keepdim=True) - 1).clamp_(min=0)
    choice = (cumulative <= draws * cumulative.gather(1, last)).sum(1, keepdim=True)
    return tokens.gather(1, torch.minimum(choice, last))[:, 0]


def penalised(logits: Tensor, settings: Tensor, seen: Tensor) -> Tensor:
    """With the repetition penalty on the tokens that are `seen`."""
    penalty = settings[:, -1:]
    return torch.where(seen, torch.where(logits < 0, logits * penalty, logits / penalty), logits)


def _sort_and_filter(
    logits: Tensor, settings: Tensor, seen: Tensor | None
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Sorted by probability: token ids, probabilities, their cumulative sum, and the top-k/top-p mask."""
    temperature, top_k, top_p, _ = settings.split(1, dim=1)
    if seen is not None:
        logits = penalised(logits, settings, seen)
    ranked, tokens = logits.sort(dim=1, descending=True, stable=True)
    rank = torch.arange(logits.shape[1], device=logits.device)
    probabilities = torch.where(rank < top_k, ranked / temperature, -torch.inf).softmax(1)
    cumulative = probabilities.cumsum(1)
    return tokens, probabilities, cumulative, (cumulative - probabilities < top_p) & (probabilities > 0)
