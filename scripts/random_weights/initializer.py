"""Random tensors that keep activations near 1 from layer to layer."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

Tensors = dict[str, Tensor]


class Initializer:
    def __init__(self, dtype: torch.dtype, device: str | torch.device) -> None:
        self.tensors: Tensors = {}
        self._dtype, self._device = dtype, device
        self._generator = torch.Generator(device).manual_seed(0)

    def normal(self, name: str, *shape: int, mean: float = 0, std: float = 1) -> Tensor:
        tensor = torch.empty(shape, dtype=self._dtype, device=self._device)
        self.tensors[name] = tensor.normal_(mean, std, generator=self._generator)
        return tensor

    def linear(self, name: str, outputs: int, *inputs: int, bias: bool = False, gain: float = 1) -> None:
        """A convolution's `inputs` are its channels and its kernel."""
        self.normal(f"{name}.weight", outputs, *inputs, std=gain / math.prod(inputs) ** 0.5)
        if bias:
            self.normal(f"{name}.bias", outputs, std=0.1 * gain)

    def norm(self, name: str, width: int, bias: bool = False) -> None:
        self.normal(f"{name}.weight", width, mean=1, std=0.1)
        if bias:
            self.normal(f"{name}.bias", width, std=0.1)

    def attention(self, name: str, config: Mapping[str, Any], gain: float) -> None:
        """Four projections without biases. `config` has the sizes, under transformers' names."""
        width = config["hidden_size"]
        queries, keys = (
            config["head_dim"] * config[f"num_{kind}_heads"] for kind in ("attention", "key_value")
        )
        self.linear(f"{name}.q_proj", queries, width, gain=2)  # sharp attention
        self.linear(f"{name}.k_proj", keys, width)
        self.linear(f"{name}.v_proj", keys, width)
        self.linear(f"{name}.o_proj", width, queries, gain=gain)

    def llama_layer(self, name: str, config: Mapping[str, Any], gain: float) -> None:
        """Attention and a gated MLP, each after an RMSNorm."""
        width, inner = config["hidden_size"], config["intermediate_size"]
        self.attention(f"{name}.self_attn", config, gain)
        for projection in ("gate", "up"):
            self.linear(f"{name}.mlp.{projection}_proj", inner, width)
        self.linear(f"{name}.mlp.down_proj", width, inner, gain=gain)
        for norm in ("input", "post_attention"):
            self.norm(f"{name}.{norm}_layernorm", width)
