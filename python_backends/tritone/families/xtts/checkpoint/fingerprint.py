"""Which voices suit a checkpoint. Stored voices hold this value, so its recipe must never change."""

import hashlib

import torch

from tritone.families.xtts.checkpoint.weights import Weights

# The weights that turn a recording into a voice. Fine-tuning changes the first two.
_PARTS = ("gpt.conditioning_encoder.", "gpt.conditioning_perceiver.", "hifigan_decoder.speaker_encoder.")
_SAMPLES = 256


def fingerprint(weights: Weights) -> str:
    """Reads the start of each matrix, in half precision: the same for every layout and file name."""
    digest = hashlib.sha256()
    for name in sorted(weights):
        if name.startswith(_PARTS) and name.endswith(".weight") and "torch_spec" not in name:
            digest.update(weights[name].detach().flatten()[:_SAMPLES].to(torch.float16).numpy().tobytes())
    return digest.hexdigest()[:16]
