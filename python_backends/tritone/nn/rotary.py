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


class QkNorm(nn.Module):
    """An RMSNorm of each query and key head, before RoPE. `weight` has the queries' gains, then the keys'."""

    def __init__(self, size: int, eps: float) -> None:
        super().__init__()
        self.weight, self.eps = nn.Parameter(torch.ones(2 * size)), eps

    def forward(self, query: Tensor, key: Tensor) -> list[Tensor]:
        each = zip((query, key), self.weight.chunk(2), strict=True)
        return [functional.rms_norm(x, gain.shape, gain, self.eps) for x, gain in each]


def rotated(
    qkv: Tensor, heads: Heads, positions: Tensor | slice, qk_norm: QkNorm | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """The query, key and value, each [..., rows, heads, size], after half-split (NeoX-style) RoPE."""
    cos, sin = cos_sin_cache(heads, qkv.device, qkv.dtype)[positions, None].chunk(2, -1)

    def rotate(x: Tensor) -> Tensor:
        a, b = x.chunk(2, -1)
        return torch.cat([a * cos - b * sin, b * cos + a * sin], -1)

    query, key, value = split(qkv, heads)
    if qk_norm:
        query, key = qk_norm(query, key)
    return rotate(query), rotate(key), value


def _attend(query: Tensor, key: Tensor, value: Tensor, causal: bool) -> Tensor:
    q, k, v = (x.transpose(-2, -3) for x in (query, key, value))
    grouped = q.shape[-3] != k.shape[-3]
    attended = functional.scaled_dot_product_attention(q, k, v, is_causal=causal, enable_gqa=grouped)
    return attended.transpose(-2, -3).flatten(-2)


class RotaryAttention(nn.Module):
    """Attention over whole sequences, with no KV cache."""

    def __init__(self, heads: Heads, causal: bool = True, qk_norm: QkNorm | None = None) -> None:
        super().__init__()
        self.heads, self.causal, self.qk_norm = heads, causal, qk_norm

    def forward(self, qkv: Tensor) -> Tensor:
        return _attend(*rotated(qkv, self.heads, slice(qkv.shape[-2]), self.qk_norm), self.causal)


class StepwiseAttention(nn.Module):
    """Decoding of short sequences in lockstep, one row each. Position 0 starts new ones."""

    def __init__(self, heads: Heads, qk_norm: QkNorm | None = None) -> None:
        super().__init__()
        self.heads, self.qk_norm = heads, qk_norm
        self._past: list[Tensor] = []

    def forward(self, qkv: Tensor, *at: int) -> Tensor:
        """With several positions, `qkv` has all the sequences' rows for each in turn."""
        steps = [self.step(rows, position) for rows, position in zip(qkv.chunk(len(at)), at, strict=True)]
        return steps[0] if len(at) == 1 else torch.cat(steps)

    def step(self, qkv: Tensor, at: int) -> Tensor:
        self._past[at:] = [qkv]
        query, key, value = rotated(torch.stack(self._past, 1), self.heads, slice(at + 1), self.qk_norm)
        return _attend(query[:, -1:], key, value, causal=False)[:, 0]
