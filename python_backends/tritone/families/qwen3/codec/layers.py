"""What the codec's encoder and decoder have in common. Attributes are named as the checkpoint's tensors."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tritone.nn.heads import Stack
from tritone.nn.rotary import rotated

_LEAST_USAGE = 1e-5


def code_vectors(sums: Tensor, usage: Tensor) -> Tensor:
    """A codebook is stored as k-means left it: each cluster's sum and size."""
    return sums / usage.clamp(min=_LEAST_USAGE)[:, None]


class CausalConv(nn.Module):
    """Over [channels, time]. With a stride, the end is padded to a whole step."""

    def __init__(self, conv: nn.Conv1d, padding: str = "constant") -> None:
        super().__init__()
        self.conv, self._padding = conv, padding

    def forward(self, x: Tensor) -> Tensor:
        (kernel,), (stride,), (dilation,) = self.conv.kernel_size, self.conv.stride, self.conv.dilation
        edges = (kernel - 1) * dilation + 1 - stride, -x.shape[-1] % stride
        return self.conv(functional.pad(x, edges, self._padding))


class WindowAttention(nn.Module):
    """Causal attention with RoPE, in which a row sees `heads.positions` rows, itself included."""

    def __init__(self, sizes: Stack) -> None:
        super().__init__()
        self.heads, inner = sizes.heads, sizes.heads.queries * sizes.heads.size
        self.q_proj, self.k_proj, self.v_proj = (nn.Linear(sizes.width, inner, bias=False) for _ in range(3))
        self.o_proj = nn.Linear(inner, sizes.width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        qkv = torch.cat([self.q_proj(x), self.k_proj(x), self.v_proj(x)], -1)
        heads = self.heads._replace(positions=1 << len(x).bit_length())  # each size's table is cached
        query, key, value = (each.transpose(0, 1) for each in rotated(qkv, heads, slice(len(x))))
        rows = torch.arange(len(x), device=x.device)
        seen = (rows[:, None] >= rows) & (rows[:, None] < rows + self.heads.positions)
        attended = functional.scaled_dot_product_attention(query, key, value, seen)
        return self.o_proj(attended.transpose(0, 1).flatten(1))


class LayerScale(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.empty(width))

    def forward(self, x: Tensor) -> Tensor:
        return self.scale * x


class TransformerLayer(nn.Module):
    """Over [time, width]."""

    def __init__(self, sizes: Stack, norm: type[nn.LayerNorm | nn.RMSNorm], mlp: nn.Module) -> None:
        super().__init__()
        self.input_layernorm, self.post_attention_layernorm = (norm(sizes.width, sizes.eps) for _ in range(2))
        self.self_attn, self.mlp = WindowAttention(sizes), mlp
        self.self_attn_layer_scale, self.mlp_layer_scale = LayerScale(sizes.width), LayerScale(sizes.width)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.self_attn_layer_scale(self.self_attn(self.input_layernorm(x)))
        return x + self.mlp_layer_scale(self.mlp(self.post_attention_layernorm(x)))
