"""The tensors of any layout that `transformers` has written, under the names of `model.Bart`."""

import re

import torch
from torch.nn import functional

from tritone.checkpoints import weights
from tritone.core.errors import CheckpointError
from tritone.families.bart.checkpoint import Checkpoint
from tritone.families.bart.checkpoint.config import Config
from tritone.families.bart.model import Bart
from tritone.nn.decoder import padded_vocab
from tritone.nn.layers import Layers

_RENAMED = [
    (r"^model\.", ""),
    (r"\.gamma$", ".weight"),
    (r"\.beta$", ".bias"),
    (r"\.self_attn\.", "."),
    (r"\.encoder_attn\.", ".source_"),
]
_TABLES = {
    "shared": "shared.weight",
    "encoder": "encoder.embed_tokens.weight",
    "decoder": "decoder.embed_tokens.weight",
    "head": "lm_head.weight",
}


class Weights(weights.Weights):
    family = "BART"


def build(ref: str, layers: Layers) -> tuple[Bart, Weights]:
    """The model, with no weights loaded, and its weights."""
    checkpoint = Checkpoint(ref)
    config, stored = checkpoint.config, Weights()
    for name, tensor in Weights.of_transformers(checkpoint.folder).items():
        for pattern, replacement in _RENAMED:
            name = re.sub(pattern, replacement, name)
        stored[name] = tensor
    for side, stack in (("encoder", config.encoder), ("decoder", config.decoder)):
        if (depth := stored.count(f"{side}.layers.")) > stack.layers:
            raise CheckpointError(f"the checkpoint has {depth} {side} layers, more than its config.json says")
    for name in [name for name in stored if ".q_proj." in name]:
        parts = [stored[name.replace(".q_proj.", f".{part}_proj.")] for part in "qkv"]
        stored[name.replace(".q_proj.", ".qkv_proj.")] = torch.cat(parts)
    _pad_vocabulary(stored, config)
    with torch.device("meta"):
        whole = Bart(config, Layers())
    return Bart(config, layers), stored.matching(whole)


def _pad_vocabulary(stored: Weights, config: Config) -> None:
    """A file may hold a tied table under any of its names, and may lack the bias."""
    tied = next((name for name in _TABLES.values() if name in stored), _TABLES["shared"])
    padding = padded_vocab(config.vocab) - config.vocab
    for role in ["shared"] if config.tied else ["encoder", "decoder", "head"]:
        table = stored[_TABLES[role] if _TABLES[role] in stored else tied]
        stored[f"tables.{role}"] = functional.pad(table, (0, 0, 0, padding))
    bias = stored.get("final_logits_bias", torch.zeros(config.vocab)).flatten()
    stored["final_logits_bias"] = functional.pad(bias, (0, padding), value=-torch.inf)
