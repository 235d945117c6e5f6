"""A checkpoint's tensors under Coqui's names, whichever layout they were stored in."""

import re
from typing import Self

import torch

from tritone.checkpoints import safe_load
from tritone.checkpoints import weights as shared
from tritone.core.errors import CheckpointError
from tritone.families.xtts.checkpoint.files import Files

_FROM_AURALIS = [
    (r"^gpt\.wte\.", "mel_embedding."),
    (r"^gpt\.wpe\.", "mel_pos_embedding."),
    (r"^(?!hifigan_decoder\.|mel_stats)", "gpt."),
]
_WEIGHT_NORM = {
    "weight_g": "weight_v",
    "parametrizations.weight.original0": "parametrizations.weight.original1",
}


class Weights(shared.Weights):
    family = "XTTS-v2"

    def under(self, prefix: str) -> Self:
        """As in the base class, with weight norm folded in."""
        part = super().under(prefix)
        for name in list(part):
            for length_name, direction_name in _WEIGHT_NORM.items():
                if name.endswith(f".{length_name}"):
                    owner = name.removesuffix(length_name)
                    length, direction = part.pop(name).float(), part.pop(owner + direction_name).float()
                    part[owner + "weight"] = direction * (length / torch.norm_except_dim(direction))
        return part


def read_weights(files: Files) -> Weights:
    weights = Weights()
    for path in files.weights:
        stored = safe_load.load(path)
        if not isinstance(stored, dict):
            raise CheckpointError(f"{path} holds no named tensors")
        for name, tensor in stored.get("model", stored).items():
            for pattern, replacement in _FROM_AURALIS if len(files.weights) > 1 else [(r"^xtts\.", "")]:
                name = re.sub(pattern, replacement, name)
            weights[name] = tensor
    return weights
