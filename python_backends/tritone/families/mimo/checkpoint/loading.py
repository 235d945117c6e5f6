"""The published layout's tensors under the names of `model.llm.Mimo`."""

import re
from collections.abc import Iterator, Mapping

import torch
from torch import Tensor
from torch.nn import functional

from tritone.checkpoints import weights
from tritone.core.errors import CheckpointError
from tritone.families.mimo.checkpoint import Checkpoint
from tritone.families.mimo.checkpoint.config import Config
from tritone.families.mimo.model.llm import Mimo, code_rows
from tritone.nn.layers import Layers

_STORED_AS = {
    "qkv_proj": ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    "o_proj": ("self_attn.o_proj",),
    "gate_up_proj": ("mlp.gate_proj", "mlp.up_proj"),
    "down_proj": ("mlp.down_proj",),
    "embed_tokens": ("model.embed_tokens",),
}
_UNUSED = re.compile(r"local_transformer\.embed_tokens\.weight$|\.inv_freq$")


class Weights(weights.Weights):
    family = "MiMo-Audio's language model"


class Joined(Mapping[str, Tensor]):
    """Joins a tensor's parts only when it is wanted, so that the checkpoint is never in memory twice."""

    def __init__(self, parts: dict[str, list[Tensor]]) -> None:
        self._parts = parts

    def __getitem__(self, name: str) -> Tensor:
        parts = self._parts[name]
        return parts[0] if len(parts) == 1 else torch.cat(parts)

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)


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
    sources = {name: _stored_names(name) for name in whole.state_dict()}
    parts = {name: [stored[source] for source in names] for name, names in sources.items()}
    used = {source for names in sources.values() for source in names}
    if unknown := sorted(name for name in stored.keys() - used if not _UNUSED.search(name)):
        raise CheckpointError(f"the checkpoint has {unknown[0]}, which its config.json has no place for")
    Weights({name: _meta_tensor(name, own) for name, own in parts.items()}).matching(whole)
    return Mimo(config, empty, layers), Joined(parts)


def _stored_names(name: str) -> list[str]:
    *path, module, kind = name.split(".")
    return [".".join([*path, part, kind]) for part in _STORED_AS.get(module, [module])]


def _meta_tensor(name: str, parts: list[Tensor]) -> Tensor:
    if len({part.shape[1:] for part in parts}) > 1:
        raise CheckpointError(f"the parts of {name} have shapes that do not fit each other")
    return torch.empty(sum(map(len, parts)), *parts[0].shape[1:], device="meta")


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
