"""The heavy parts of `nn.layers.Layers` as vLLM's: sharded, quantised and with a paged KV cache."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn
from torch.nn import functional
from vllm.config import VllmConfig
from vllm.distributed import get_tensor_model_parallel_world_size
from vllm.forward_context import get_forward_context
from vllm.model_executor.layers.attention import Attention
from vllm.model_executor.layers.linear import (
    ColumnParallelLinear,
    MergedColumnParallelLinear,
    QKVParallelLinear,
    RowParallelLinear,
)
from vllm.model_executor.models.utils import make_layers

from tritone.engine.attention import RowAttentionBackend
from tritone.engine.fused import FusedLayers, rotated
from tritone.engine.kernels.linear_gelu import FusedGelu
from tritone.engine.runners.beams.attention import BeamAttention, PackedAttention
from tritone.nn.heads import Heads
from tritone.nn.layers import DecoderAttention
from tritone.nn.rotary import QkNorm


class PagedRotaryAttention(nn.Module):
    def __init__(self, heads: Heads, paged: nn.Module, qk_norm: QkNorm | None) -> None:
        super().__init__()
        self.heads, self.paged, self.qk_norm = heads, paged, qk_norm
        self.kept_queries: Tensor | None = None  # a runner's buffer for those of each call's first rows

    def forward(self, qkv: Tensor) -> Tensor:
        positions = get_forward_context().attn_metadata.positions
        parts = rotated(qkv, self.heads, positions, self.qk_norm, self.kept_queries)
        return self.paged(*(part.flatten(1) for part in parts))


class VllmLayers(FusedLayers):
    def __init__(self, config: VllmConfig) -> None:
        self._config = config
        whole = config.parallel_config.world_size == 1 and config.quant_config is None
        self.plain_on_gpu = whole and config.device_config.device_type == "cuda"

    def qkv(self, width: int, heads: int, name: str) -> nn.Module:
        return QKVParallelLinear(width, width // heads, heads, **self._linear(name))

    def grouped_qkv(self, width: int, heads: Heads, name: str, bias: bool = True) -> nn.Module:
        return QKVParallelLinear(width, heads.size, heads.queries, heads.keys, **self._linear(name, bias))

    def attention(self, width: int, heads: int, name: str) -> nn.Module:
        return self._paged(_per_rank(heads), _per_rank(heads), width // heads, name)

    def rotary_attention(self, heads: Heads, name: str, qk_norm: QkNorm | None = None) -> nn.Module:
        local = heads._replace(queries=_per_rank(heads.queries), keys=_per_rank(heads.keys))
        return PagedRotaryAttention(local, self._paged(local.queries, local.keys, local.size, name), qk_norm)

    def encoder_attention(self, width: int, heads: int) -> nn.Module:
        return PackedAttention(_per_rank(heads))

    def decoder_attention(self, width: int, heads: int, name: str) -> DecoderAttention:
        return BeamAttention(self.attention(width, heads, name))

    def activated(self, activation: Callable[[Tensor], Tensor]) -> nn.Module:
        fuses = activation is functional.gelu and self._config.quant_config is None
        return FusedGelu(activation) if fuses else super().activated(activation)

    def gate_and_up(self, width: int, inner: int, name: str) -> nn.Module:
        return MergedColumnParallelLinear(width, [inner, inner], **self._linear(name, bias=False))

    def column_parallel(self, width: int, inner: int, name: str) -> nn.Module:
        return ColumnParallelLinear(width, inner, **self._linear(name))

    def row_parallel(self, inner: int, width: int, name: str, bias: bool = True) -> nn.Module:
        return RowParallelLinear(inner, width, **self._linear(name, bias))

    def stack(self, count: int, block: Callable[[str], nn.Module], name: str) -> nn.ModuleList:
        """Blocks that belong to another pipeline rank are the identity here."""
        return make_layers(count, lambda prefix: block(prefix), name)[2]

    def _paged(self, queries: int, keys: int, size: int, name: str) -> nn.Module:
        return Attention(
            queries,
            size,
            scale=size**-0.5,
            num_kv_heads=keys,
            cache_config=self._config.cache_config,
            quant_config=self._config.quant_config,
            prefix=name,
            attn_backend=RowAttentionBackend,
        )

    def _linear(self, name: str, bias: bool = True) -> dict[str, Any]:
        return {"bias": bias, "return_bias": False, "quant_config": self._config.quant_config, "prefix": name}


def _per_rank(heads: int) -> int:
    """The heads on this tensor-parallel rank. With more ranks than heads, vLLM replicates them."""
    return max(1, heads // get_tensor_model_parallel_world_size())
