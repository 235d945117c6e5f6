"""Which voices suit a checkpoint. Stored voices hold this value, so its recipe must never change."""

from tritone.checkpoints.fingerprint import fingerprint_of
from tritone.families.xtts.checkpoint.weights import Weights

# The weights that turn a recording into a voice. Fine-tuning changes the first two.
_PARTS = ("gpt.conditioning_encoder.", "gpt.conditioning_perceiver.", "hifigan_decoder.speaker_encoder.")


def fingerprint(weights: Weights) -> str:
    return fingerprint_of(
        weights[name]
        for name in sorted(weights)
        if name.startswith(_PARTS) and name.endswith(".weight") and "torch_spec" not in name
    )
