"""Random tensors that keep activations near 1 from layer to layer."""

import math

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
