"""The small parts of `nn.layers.Layers` as GPU kernels, most of them vLLM's. They may overwrite inputs."""

import torch
from torch import Tensor, nn
from vllm import _custom_ops as ops

from tritone.engine.kernels import normed_attention, short_attention
from tritone.engine.kernels.norm import FusedNormOfSum
from tritone.nn import rotary
from tritone.nn.heads import Heads
from tritone.nn.layers import Gate, Layers, RmsNormOfSum
from tritone.nn.rotary import QkNorm


def rotated(
    qkv: Tensor, heads: Heads, positions: Tensor, qk_norm: QkNorm | None, kept: Tensor | None
) -> tuple[Tensor, ...]:
    """`kept` gets the queries of as many of the first rows as it holds."""
    if qkv.is_cuda and qk_norm:
        normed_attention.norm_and_rotate(qkv, heads, positions, qk_norm, kept)
        return rotary.split(qkv, heads)
    if qkv.is_cuda:
        query, key, value = rotary.split(qkv, heads)
        cos_sin = rotary.cos_sin_cache(heads, qkv.device, qkv.dtype)
        ops.rotary_embedding(positions, query, key, heads.size, cos_sin, True)
    else:
        query, key, value = rotary.rotated(qkv, heads, positions, qk_norm)
    if kept is not None:
        kept[: len(query)] = query[: len(kept)]
    return query, key, value


class FusedRmsNormOfSum(RmsNormOfSum):
    def forward(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        if not x.is_cuda:
            return super().forward(x, y)
        ops.fused_add_rms_norm(x.view(-1, x.shape[-1]), y.view(-1, x.shape[-1]), self.weight, self.eps)
        return x, y


class FusedGate(Gate):
    def forward(self, x: Tensor) -> Tensor:
        if not x.is_cuda:
            return super().forward(x)
        output = x.new_empty(*x.shape[:-1], x.shape[-1] // 2)
        torch.ops._C.silu_and_mul(output, x)
        return output


class FusedShortAttention(rotary.RotaryAttention):
    def forward(self, qkv: Tensor) -> Tensor:
        if not qkv.is_cuda or not short_attention.supports(self.heads):
            return super().forward(qkv)
        return short_attention.attend_whole(qkv, self.heads, self.causal)


class FusedStepwiseAttention(rotary.StepwiseAttention):
    def step(self, qkv: Tensor, at: int) -> Tensor:
        heads, qk_norm = self.heads, self.qk_norm
        if not qkv.is_cuda or not (qk_norm or short_attention.supports(heads)):
            return super().step(qkv, at)
        if at == 0:
            self._cache = qkv.new_empty(len(qkv), heads.positions, 2 * heads.keys * heads.size)
        if qk_norm:
            output = normed_attention.attend_step(qkv, heads, self._cache, at, qk_norm)
        else:
            output = short_attention.attend_step(qkv, heads, self._cache, at)
        if at == heads.positions - 1:
            del self._cache
        return output


class FusedLayers(Layers):
    def norm_of_sum(self, width: int) -> nn.Module:
        return FusedNormOfSum(width)

    def rms_norm_of_sum(self, width: int, eps: float) -> nn.Module:
        return FusedRmsNormOfSum(width, eps)

    def gate(self) -> nn.Module:
        return FusedGate()

    def short_attention(self, heads: Heads, causal: bool) -> nn.Module:
        return FusedShortAttention(heads, causal)

    def stepwise_attention(self, heads: Heads, qk_norm: QkNorm | None = None) -> nn.Module:
        return FusedStepwiseAttention(heads, qk_norm)

    def unsharded(self) -> Layers:
        return FusedLayers()
