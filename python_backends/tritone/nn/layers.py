"""A transformer's parts, from a factory that the engine replaces with a faster one."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from tritone.nn.heads import Heads
from tritone.nn.rotary import QkNorm, RotaryAttention, StepwiseAttention


def attend_whole(query: Tensor, key: Tensor, value: Tensor, heads: int, causal: bool = False) -> Tensor:
    q, k, v = (x.unflatten(-1, (heads, -1)).transpose(-2, -3) for x in (query, key, value))
    return functional.scaled_dot_product_attention(q, k, v, is_causal=causal).transpose(-2, -3).flatten(-2)


class WholeAttention(nn.Module):
    def __init__(self, heads: int, causal: bool = True) -> None:
        super().__init__()
        self.heads, self.causal = heads, causal

    def forward(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        return attend_whole(query, key, value, self.heads, self.causal)


class DecoderAttention(WholeAttention):
    """Causal self-attention, and cross-attention to the stored keys and values of the encoder's output."""

    def store_cross_kv(self, key: Tensor, value: Tensor) -> None:
        self._cross_kv = key, value

    def cross_attend(self, query: Tensor, key_proj: nn.Module, value_proj: nn.Module) -> Tensor:
        """With the source's projections, a subclass can do without the stored keys and values."""
        return attend_whole(query, *self._cross_kv, self.heads)


class Activated(nn.Module):
    def __init__(self, activation: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.activation = activation

    def forward(self, linear: nn.Module, x: Tensor) -> Tensor:
        return self.activation(linear(x))


class NormOfSum(nn.LayerNorm):
    def forward(self, x: Tensor, y: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(x + y)


class RmsNormOfSum(nn.Module):
    def __init__(self, width: int, eps: float) -> None:
        super().__init__()
        self.weight, self.eps = nn.Parameter(torch.ones(width)), eps

    def forward(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """A residual add and RMSNorm. Returns the normalised sum, and the sum as the next residual."""
        total = x + y
        return functional.rms_norm(total, self.weight.shape, self.weight, self.eps), total


class Gate(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        gate, up = x.chunk(2, -1)
        return functional.silu(gate) * up


class Layers:
    """Makes a transformer's heavy parts. These are PyTorch's own, for whole sequences in one pass.

    The engine passes a subclass whose parts are vLLM's: sharded, quantised and with a paged KV cache.
    """

    plain_on_gpu = False  # whether they are on a GPU, with no layer sharded, quantised or on another rank

    def qkv(self, width: int, heads: int, name: str) -> nn.Module:
        return nn.Linear(width, 3 * width)

    def grouped_qkv(self, width: int, heads: Heads, name: str, bias: bool = True) -> nn.Module:
        return nn.Linear(width, (heads.queries + 2 * heads.keys) * heads.size, bias)

    def attention(self, width: int, heads: int, name: str) -> nn.Module:
        return WholeAttention(heads)

    def rotary_attention(self, heads: Heads, name: str, qk_norm: QkNorm | None = None) -> nn.Module:
        return RotaryAttention(heads, qk_norm=qk_norm)

    def short_attention(self, heads: Heads, causal: bool) -> nn.Module:
        """For whole sequences of a few positions."""
        return RotaryAttention(heads, causal)

    def stepwise_attention(self, heads: Heads, qk_norm: QkNorm | None = None) -> nn.Module:
        return StepwiseAttention(heads, qk_norm)

    def encoder_attention(self, width: int, heads: int) -> nn.Module:
        return WholeAttention(heads, causal=False)

    def decoder_attention(self, width: int, heads: int, name: str) -> DecoderAttention:
        return DecoderAttention(heads)

    def activated(self, activation: Callable[[Tensor], Tensor]) -> nn.Module:
        """Applies a `column_parallel` layer and then the activation."""
        return Activated(activation)

    def norm_of_sum(self, width: int) -> nn.Module:
        return NormOfSum(width)

    def rms_norm_of_sum(self, width: int, eps: float) -> nn.Module:
        return RmsNormOfSum(width, eps)

    def gate_and_up(self, width: int, inner: int, name: str) -> nn.Module:
        return nn.Linear(width, 2 * inner, bias=False)

    def gate(self) -> nn.Module:
        return Gate()

    def column_parallel(self, width: int, inner: int, name: str) -> nn.Module:
        """A linear layer whose output may be sharded."""
        return nn.Linear(width, inner)

    def row_parallel(self, inner: int, width: int, name: str, bias: bool = True) -> nn.Module:
        """A linear layer whose input may be sharded."""
        return nn.Linear(inner, width, bias)

    def stack(self, count: int, block: Callable[[str], nn.Module], name: str) -> nn.ModuleList:
        return nn.ModuleList(block(f"{name}.{index}") for index in range(count))

    def unsharded(self) -> "Layers":
        """The factory for a small stack that is replicated on every tensor-parallel rank."""
        return self
