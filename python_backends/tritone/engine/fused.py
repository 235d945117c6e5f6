"""The small parts of `nn.layers.Layers` as GPU kernels, most of them vLLM's. They may overwrite inputs."""

import torch
from torch import Tensor, nn
from vllm import _custom_ops as ops

from tritone.engine.kernels.attention import RowMetadata, attend_on_gpu
from tritone.engine.kernels.norm import FusedNormOfSum
from tritone.nn import rotary
from tritone.nn.heads import Heads
from tritone.nn.layers import Gate, Layers, RmsNormOfSum


def rotated(qkv: Tensor, heads: Heads, positions: Tensor) -> tuple[Tensor, ...]:
    if not qkv.is_cuda:
        return rotary.rotated(qkv, heads, positions)
    query, key, value = rotary.split(qkv, heads)
    cos_sin = rotary.cos_sin_cache(heads, qkv.device, qkv.dtype)
    ops.rotary_embedding(positions, query, key, heads.size, cos_sin, True)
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


class FusedStepwiseAttention(rotary.StepwiseAttention):
    """Paged attention, with one page for each sequence."""

    def forward(self, qkv: Tensor, at: int) -> Tensor:
        heads, rows = self.heads, len(qkv)
        if not qkv.is_cuda or heads.size.bit_count() > 1 or heads.keys != heads.queries:
            return super().forward(qkv, at)
        if at == 0:
            self._cache = qkv.new_empty(rows, heads.keys, heads.positions, 2 * heads.size)
            self._pages = torch.arange(rows, device=qkv.device)[:, None]
            self._positions = torch.arange(heads.positions, device=qkv.device)[:, None].repeat(1, rows)
        query, key, value = rotated(qkv, heads, self._positions[at])
        output = query.new_empty(query.shape)
        attend_on_gpu(
            query, key, value, self._cache, RowMetadata(self._positions[at], self._pages, True), output
        )
        if at == heads.positions - 1:
            del self._cache, self._pages, self._positions
        return output.flatten(1)


class FusedLayers(Layers):
    def norm_of_sum(self, width: int) -> nn.Module:
        return FusedNormOfSum(width)

    def rms_norm_of_sum(self, width: int, eps: float) -> nn.Module:
        return FusedRmsNormOfSum(width, eps)

    def gate(self) -> nn.Module:
        return FusedGate()

    def stepwise_attention(self, heads: Heads) -> nn.Module:
        return FusedStepwiseAttention(heads)

    def unsharded(self) -> Layers:
        return FusedLayers()
