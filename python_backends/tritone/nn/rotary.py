"""Grouped-query attention with rotary position embeddings (RoPE), in plain PyTorch."""

import functools

import torch
from torch import Tensor, nn
from torch.nn import functional

from tritone.nn.heads import Heads


@functools.cache
def cos_sin_cache(heads: Heads, device: torch.device, dtype: torch.dtype) -> Tensor:
    """For each position, the cosines and then the sines."""
    inv_freq = 1 / heads.theta ** (torch.arange(0, heads.size, 2, device="cpu").float() / heads.size)
    angles = torch.arange(heads.positions, device="cpu").float()[:, None] * inv_freq
    return torch.cat([angles.cos(), angles.sin()], 1).to(device, dtype)


def split(qkv: Tensor, heads: Heads) -> tuple[Tensor, ...]:
    return qkv.unflatten(-1, (-1, heads.size)).split([heads.queries, heads.keys, heads.keys], -2)


def rotated(qkv: Tensor, heads: Heads, positions: Tensor | slice) -> tuple[Tensor, Tensor, Tensor]:
    """The query, key and value, each [..., rows, heads, size], after half-split (NeoX-style) RoPE."""
    cos, sin = cos_sin_cache(heads, qkv.device, qkv.dtype)[positions, None].chunk(2, -1)

    def rotate(x: Tensor) -> Tensor:
        a, b = x.chunk(2, -1)
        return torch.cat([a * cos - b * sin, b * cos + a * sin], -1)

    query, key, value = split(qkv, heads)
    return rotate(query), rotate(key), value


def _attend(query: Tensor, key: Tensor, value: Tensor, causal: bool) -> Tensor:
    q, k, v = (x.transpose(-2, -3) for x in (query, key, value))
    grouped = q.shape[-3] != k.shape[-3]
    attended = functional.scaled_dot_product_attention(q, k, v, is_causal=causal, enable_gqa=grouped)
    return attended.transpose(-2, -3).flatten(-2)


class RotaryAttention(nn.Module):
    """Attention over whole sequences, with no KV cache."""

    def __init__(self, heads: Heads, causal: bool = True) -> None:
        super().__init__()
        self.heads, self.causal = heads, causal

    def forward(self, qkv: Tensor) -> Tensor:
        return _attend(*rotated(qkv, self.heads, slice(qkv.shape[-2])), self.causal)


class StepwiseAttention(nn.Module):
    """Decoding of short sequences in lockstep, one row each. Position 0 starts new ones."""

    def __init__(self, heads: Heads) -> None:
        super().__init__()
        self.heads = heads
        self._past: list[Tensor] = []

    def forward(self, qkv: Tensor, at: int) -> Tensor:
        self._past[at:] = [qkv]
        query, key, value = rotated(torch.stack(self._past, 1), self.heads, slice(at + 1))
        return _attend(query[:, -1:], key, value, causal=False)[:, 0]
