"""Checkpoints with random weights, in Coqui's layout. They make noise, at the real model's cost."""

from pathlib import Path

import torch
from torch import Tensor, nn

from random_weights import xtts_layout
from random_weights.xtts_layout import SPEAKER_WIDTH, VOICE_ROWS, Parts, Size
from tritone.families.xtts.model.conditioning import Perceiver

SMALL = Size(2, 128, 1, 32, 8, (1, 1, 1, 1))
FULL = Size(30, 1024, 6, 512, 32, (3, 4, 6, 3))


def write(
    folder: Path, size: Size, vocab: Path | None = None, voices: int = 2, stop_bias: float = 0, seed: int = 0
) -> None:
    """Without `vocab`, each letter is a token. `stop_bias` makes segments end sooner."""
    checkpoint, generator = xtts_layout.describe(folder, size, vocab), torch.Generator().manual_seed(seed)
    with torch.device("meta"):
        parts = Parts(checkpoint, size)
    weights = _randomised(parts, generator)
    weights["gpt.mel_head.bias"][checkpoint.config.stop_audio] += stop_bias
    weights["vocoder.conv_post.weight"] *= 0.2  # quiet, and clear of tanh's flat ends
    parts.load_state_dict(weights, assign=True)
    xtts_layout.save_weights(folder, parts)
    speakers = {
        f"noise-{number}": (
            torch.randn(VOICE_ROWS, size.width, generator=generator),
            torch.randn(SPEAKER_WIDTH, generator=generator) / SPEAKER_WIDTH**0.5,
        )
        for number in range(1, voices + 1)
    }
    xtts_layout.save_voices(folder, speakers)


def _randomised(model: nn.Module, generator: torch.Generator) -> dict[str, Tensor]:
    """Values that keep activations near 1 from layer to layer."""
    weights = {}
    for name, like in model.state_dict().items():
        owner = model.get_submodule(name.rpartition(".")[0])
        noise = torch.randn(like.shape, generator=generator)
        if like.ndim == 0:
            weights[name] = torch.tensor(0)
        elif like.ndim == 1:
            weights[name] = 0.05 * noise + name.endswith(("weight", "gamma", "running_var"))
        elif isinstance(owner, nn.ConvTranspose1d):
            weights[name] = noise / (2 * len(like)) ** 0.5
        elif isinstance(owner, nn.Embedding | Perceiver):
            weights[name] = noise
        else:
            weights[name] = noise / like[0].numel() ** 0.5 * (0.5 if "convs" in name else 1)
    return weights
