"""`decoder.Stack` in half as many GPU kernels."""

from collections.abc import Callable
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor, nn
from torch.nn import functional

from tritone.families.mimo.model.codec_layers import Rotation, SelfAttention
from tritone.families.mimo.model.decoder import Stack


@triton.jit
def _add_and_norm(
    residual: tl.tensor,
    update: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    output: tl.tensor,
    eps: tl.constexpr,
    width: tl.constexpr,
    padded_width: tl.constexpr,
) -> None:
    column = tl.arange(0, padded_width)
    at, mask = tl.program_id(0).to(tl.int64) * width + column, column < width
    total = tl.load(residual + at, mask, other=0.0).to(tl.float32) + tl.load(update + at, mask, other=0.0)
    tl.store(residual + at, total, mask)
    centred = tl.where(mask, total - tl.sum(total) / width, 0.0)
    normed = centred * tl.rsqrt(tl.sum(centred * centred) / width + eps)
    tl.store(output + at, normed * tl.load(weight + column, mask) + tl.load(bias + column, mask), mask)


@triton.jit
def _rotate_and_store(
    qkv: tl.tensor,
    cosines: tl.tensor,
    sines: tl.tensor,
    entries: tl.tensor,
    query: tl.tensor,
    keys: tl.tensor,
    values: tl.tensor,
    cached: tl.constexpr,
    heads: tl.constexpr,
    half: tl.constexpr,
    padded_heads: tl.constexpr,
    padded_half: tl.constexpr,
) -> None:
    row, width = tl.program_id(0).to(tl.int64), heads * 2 * half
    entry = tl.load(entries + row) if cached else row
    head, channel = tl.arange(0, padded_heads)[:, None], tl.arange(0, padded_half)[None, :]
    at, mask = head * (2 * half) + channel, (head < heads) & (channel < half)
    cos = tl.load(cosines + row * (2 * half) + channel, channel < half).to(tl.float32)
    sin = tl.load(sines + row * (2 * half) + half + channel, channel < half).to(tl.float32)
    for part in tl.static_range(3):
        source = qkv + (3 * row + part) * width + at
        a, b = tl.load(source, mask).to(tl.float32), tl.load(source + half, mask).to(tl.float32)
        if part < 2:
            a, b = a * cos - b * sin, b * cos + a * sin
        target = query + row * width if part == 0 else (keys if part == 1 else values) + entry * width
        tl.store(target + at, a, mask)
        tl.store(target + at + half, b, mask)


class FusedStack:
    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self._layers: list[Any] = list(stack.layers)
        self._qkv = [_join_projections(layer.self_attn) for layer in self._layers]

    def __call__(
        self,
        rows: Tensor,
        positions: Tensor,
        attend: Callable[[Tensor, Tensor, Tensor], Tensor],
        paging: tuple[Tensor, Tensor] | None,
    ) -> Tensor:
        """`paging` is a KV cache and each row's entry in it. With it, `attend` gets a layer's whole cache."""
        stack, residual, update = self._stack, torch.zeros_like(rows), rows
        rotation = Rotation.at(positions, stack.head_size, stack.theta, rows.dtype)
        for number, layer in enumerate(self._layers):
            qkv = functional.linear(_normed(residual, update, layer.self_attn_layer_norm), *self._qkv[number])
            attended = attend(*self._rotated(qkv, rotation, paging and (paging[0][number], paging[1])))
            normed = _normed(residual, layer.self_attn.out_proj(attended.flatten(1)), layer.final_layer_norm)
            update = layer.fc2(functional.gelu(layer.fc1(normed)))
        return _normed(residual, update, stack.layer_norm)

    def _rotated(
        self, qkv: Tensor, rotation: Rotation, paging: tuple[Tensor, Tensor] | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        heads, half = self._stack.heads, self._stack.head_size // 2
        query = qkv.new_empty(len(qkv), heads, 2 * half)
        (keys, values), entries = paging or (qkv.new_empty(2, *query.shape), qkv)
        padded = triton.next_power_of_2(heads), triton.next_power_of_2(half)
        _rotate_and_store[(len(qkv),)](
            *(qkv, *rotation, entries, query, keys, values, paging is not None, heads, half, *padded),
            num_warps=_warps(query[0].numel()),
        )
        return query, keys, values


def _normed(residual: Tensor, update: Tensor, norm: nn.LayerNorm) -> Tensor:
    """Adds `update` to `residual` in place, and returns the norm of that."""
    (rows, width), output = residual.shape, torch.empty_like(residual)
    given = residual, update, norm.weight, norm.bias, output
    _add_and_norm[(rows,)](*given, norm.eps, width, triton.next_power_of_2(width), num_warps=_warps(width))
    return output


def _warps(width: int) -> int:
    return 4 if width > 512 else 1


@torch.no_grad()
def _join_projections(attention: SelfAttention) -> tuple[Tensor, Tensor]:
    """One weight and bias for all three. Their own weights become views of it, so no memory is added."""
    parts = query, _, value = attention.q_proj, attention.k_proj, attention.v_proj
    weight = torch.cat([part.weight for part in parts])
    for part, view in zip(parts, weight.chunk(3), strict=True):
        part.weight.data = view
    return weight, torch.cat([query.bias, torch.zeros_like(query.bias), value.bias])
