"""Weights of which each is several of a checkpoint's tensors, such as the query, key and value's."""

import re
from collections.abc import Callable, Iterator, Mapping

import torch
from torch import Tensor, nn

from tritone.checkpoints.weights import Weights
from tritone.core.errors import CheckpointError

_QWEN_PARTS = {
    "qkv_proj": ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    "qk_norm": ("self_attn.q_norm", "self_attn.k_norm"),
    "o_proj": ("self_attn.o_proj",),
    "gate_up_proj": ("mlp.gate_proj", "mlp.up_proj"),
    "down_proj": ("mlp.down_proj",),
}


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


def join(
    stored: Weights, model: nn.Module, names: Callable[[str], list[str]], unused: re.Pattern[str]
) -> Joined:
    """The weights of `model`, checked against its shapes. `names` gives the stored parts of each.

    Any other stored tensor is an error, unless it matches `unused`.
    """
    sources = {name: names(name) for name in model.state_dict()}
    parts = {name: [stored[source] for source in own] for name, own in sources.items()}
    used = {source for own in sources.values() for source in own}
    if unknown := sorted(name for name in stored.keys() - used if not unused.search(name)):
        raise CheckpointError(f"the checkpoint has {unknown[0]}, which its config.json has no place for")
    Weights({name: _meta_tensor(name, own) for name, own in parts.items()}).matching(model)
    return Joined(parts)


def qwen_names(name: str) -> list[str]:
    """What `transformers` calls the parts of a weight of `nn.qwen`."""
    *path, module, kind = name.replace(".attend.", ".").split(".")
    return [".".join([*path, part, kind]) for part in _QWEN_PARTS.get(module, [module])]


def _meta_tensor(name: str, parts: list[Tensor]) -> Tensor:
    if len({part.shape[1:] for part in parts}) > 1:
        raise CheckpointError(f"the parts of {name} have shapes that do not fit each other")
    return torch.empty(sum(map(len, parts)), *parts[0].shape[1:], device="meta")
