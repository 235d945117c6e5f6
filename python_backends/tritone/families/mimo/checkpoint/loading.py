"""The published layout's tensors under the names of `model.llm.Mimo`."""

import re

import torch
from torch import Tensor
from torch.nn import functional

from tritone.checkpoints import weights
from tritone.checkpoints.joined import Joined, join, qwen_names
from tritone.core.errors import CheckpointError
from tritone.families.mimo.checkpoint import Checkpoint
from tritone.families.mimo.checkpoint.config import Config
from tritone.families.mimo.model.llm import Mimo, code_rows
from tritone.nn.layers import Layers

_UNUSED = re.compile(r"local_transformer\.embed_tokens\.weight$|\.inv_freq$")


class Weights(weights.Weights):
    family = "MiMo-Audio's language model"


def build(ref: str, layers: Layers) -> tuple[Mimo, Joined]:
    """The model, with no weights loaded, and its weights."""
    checkpoint = Checkpoint(ref)
    config, empty = checkpoint.config, checkpoint.tokenizer.empty
    stored = Weights.of_transformers(checkpoint.folder)
    if config.tied:
        stored["lm_head.weight"] = stored["model.embed_tokens.weight"]
    _stack_channels(stored, config)
    with torch.device("meta"):
        whole = Mimo(config, empty, Layers())
    return Mimo(config, empty, layers), join(stored, whole, _stored_names, _UNUSED)


def _stored_names(name: str) -> list[str]:
    return ["model.embed_tokens.weight"] if name == "embed_tokens.weight" else qwen_names(name)


def _stack_channels(stored: Weights, config: Config) -> None:
    """Join the channels' tables. The empty code embeds as zero, and is never sampled."""
    rows = code_rows(config)

    def take(name: str, channel: int, width: int) -> Tensor:
        table, size = stored[key := f"{name}.{channel}.weight"], config.speech_vocab[channel]
        if table.shape != (size, width):
            raise CheckpointError(
                f"{key} has shape {list(table.shape)}, but config.json calls for {[size, width]}"
            )
        del stored[key]
        return functional.pad(table, (0, 0, 0, rows - size))

    channels = range(config.channels)
    embeddings = torch.stack([take("speech_embeddings", n, config.patch_encoder.width) for n in channels])
    heads = torch.stack([take("local_transformer_lm_heads", n, config.patch_decoder.width) for n in channels])
    logit_bias = torch.zeros(config.channels, rows)
    for channel, empty in enumerate(config.empty_codes):
        embeddings[channel, empty] = 0
        logit_bias[channel, empty] = logit_bias[channel, config.speech_vocab[channel] :] = -torch.inf
    stored["speech_embeddings.weight"] = embeddings.flatten(0, 1)
    stored["code_head.weight"], stored["code_head.bias"] = heads.flatten(0, 1), logit_bias.flatten()
