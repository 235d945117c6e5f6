"""The transformer of Qwen2 and Qwen3. Qwen3 has no bias, and its attention has a `QkNorm`."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from tritone.nn.heads import Stack
from tritone.nn.layers import Layers


class Block(nn.Module):
    def __init__(self, stack: Stack, layers: Layers, attend: nn.Module, name: str) -> None:
        super().__init__()
        width, heads = stack.width, stack.heads
        self.input_layernorm = layers.rms_norm_of_sum(width, stack.eps)
        self.qkv_proj = layers.grouped_qkv(width, heads, f"{name}.qkv_proj", stack.qkv_bias)
        self.attend = attend
        self.o_proj = layers.row_parallel(heads.queries * heads.size, width, f"{name}.o_proj", bias=False)
        self.post_attention_layernorm = layers.rms_norm_of_sum(width, stack.eps)
        self.gate_up_proj = layers.gate_and_up(width, stack.inner, f"{name}.gate_up_proj")
        self.gate = layers.gate()
        self.down_proj = layers.row_parallel(stack.inner, width, f"{name}.down_proj", bias=False)

    def forward(self, x: Tensor, residual: Tensor, *at: int) -> tuple[Tensor, Tensor]:
        """The residual stream is `x + residual`. Each norm does that addition."""
        x, residual = self.input_layernorm(x, residual)
        x, residual = self.post_attention_layernorm(self.o_proj(self.attend(self.qkv_proj(x), *at)), residual)
        return self.down_proj(self.gate(self.gate_up_proj(x))), residual


class Qwen(nn.Module):
    def __init__(self, stack: Stack, layers: Layers, attention: Callable[[str], nn.Module]) -> None:
        super().__init__()
        self.layers = layers.stack(
            stack.layers, lambda name: Block(stack, layers, attention(f"{name}.attend"), name), "layers"
        )
        self.norm = layers.rms_norm_of_sum(stack.width, stack.eps)

    def forward(self, x: Tensor, *at: int) -> Tensor:
        """May overwrite `x`."""
        residual = torch.zeros_like(x)
        for block in self.layers:
            x, residual = block(x, residual, *at)
        return self.norm(x, residual)[0]
