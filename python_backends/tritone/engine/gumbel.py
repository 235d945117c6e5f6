"""Sampling by the Gumbel-max trick: the argmax of probability over exponential noise.

Rounding changes the token only in a tie, whereas in `sampler.sample` it can whenever the drawn token has a
near equal in rank. So this is for long replies. It has no repetition penalty.
"""

import numpy as np
import torch
from torch import Tensor

from tritone.engine.kernels.gumbel import sample_on_gpu

_NOISE_SIZE = 2**22


class GumbelSampler:
    def __init__(self, device: torch.device) -> None:
        noise = np.random.default_rng(0).standard_exponential(_NOISE_SIZE, dtype=np.float32)
        self.noise = torch.from_numpy(noise.clip(min=1e-12)).to(device)

    def __call__(self, logits: Tensor, settings: Tensor, draws: Tensor) -> Tensor:
        """One token a row. A row of `settings` starts with the temperature, top-k and top-p.

        `draws` [rows] are uniform on [0, 1). Each selects a slice of one fixed table of noise.
        """
        return (sample_on_gpu if logits.is_cuda else sample_in_torch)(logits, settings, draws, self.noise)


def sample_in_torch(logits: Tensor, settings: Tensor, draws: Tensor, noise: Tensor) -> Tensor:
    temperature, top_k, top_p = settings[:, :3].split(1, dim=1)
    ranked, tokens = logits.float().sort(dim=1, descending=True, stable=True)
    rank = torch.arange(logits.shape[1], device=logits.device)
    probabilities = torch.where(rank < top_k, ranked / temperature, -torch.inf).softmax(1)
    kept = probabilities.cumsum(1) - probabilities < top_p
    starts = (draws[:, None] * (len(noise) - logits.shape[1])).long()
    scores = torch.where(kept, probabilities / noise[starts + tokens], 0)
    return tokens.gather(1, scores.argmax(1, keepdim=True))[:, 0]
