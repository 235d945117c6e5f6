"""What the encoder, the decoder and the vocoder share. Rows may have any leading dimensions."""

from collections.abc import Callable
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from tritone.families.mimo.checkpoint.codec import Checkpoint

# Takes the query, the key and the value, both rotated, as [..., heads, head size]. Returns the query's shape.
Attend = Callable[[Tensor, Tensor, Tensor], Tensor]


class Rotation(NamedTuple):
    """Half-split RoPE for some positions. One serves every layer of a stack."""

    cos: Tensor
    sin: Tensor  # its first half is negated

    @classmethod
    def at(cls, positions: Tensor, head_size: int, theta: float, dtype: torch.dtype) -> Self:
        steps = torch.arange(0, head_size, 2, dtype=torch.float32, device=positions.device)
        angles = positions[..., None, None] * (1 / theta ** (steps / head_size))
        cos, sin = angles.cos().to(dtype), angles.sin().to(dtype)
        return cls(torch.cat([cos, cos], -1), torch.cat([-sin, sin], -1))

    def __call__(self, heads: Tensor) -> Tensor:
        return torch.addcmul(heads * self.cos, heads.roll(heads.shape[-1] // 2, -1), self.sin)


class SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.q_proj = nn.Linear(width, width)
        self.k_proj = nn.Linear(width, width, bias=False)
        self.v_proj = nn.Linear(width, width)
        self.out_proj = nn.Linear(width, width)

    def forward(self, x: Tensor, rotate: Rotation, attend: Attend) -> Tensor:
        query, key, value = (
            project(x).unflatten(-1, (self.heads, -1)) for project in (self.q_proj, self.k_proj, self.v_proj)
        )
        return self.out_proj(attend(rotate(query), rotate(key), value).flatten(-2))


class Layer(nn.Module):
    def __init__(self, width: int, heads: int, inner: int) -> None:
        super().__init__()
        self.self_attn_layer_norm = nn.LayerNorm(width)
        self.self_attn = SelfAttention(width, heads)
        self.final_layer_norm = nn.LayerNorm(width)
        self.fc1 = nn.Linear(width, inner)
        self.fc2 = nn.Linear(inner, width)

    def forward(self, x: Tensor, rotate: Rotation, attend: Attend) -> Tensor:
        x = x + self.self_attn(self.self_attn_layer_norm(x), rotate, attend)
        return x + self.fc2(functional.gelu(self.fc1(self.final_layer_norm(x))))


class Codebooks:
    """The residual quantizer, always in float32."""

    def __init__(self, checkpoint: Checkpoint, device: torch.device) -> None:
        weights, config = checkpoint.weights("encoder.quantizer.vq.layers."), checkpoint.config
        self._codebooks = [
            weights.shaped(f"{channel}._codebook.embed", (size, config.d_model)).to(device, torch.float32)
            for channel, size in enumerate(config.codebook_size)
        ]
        self._squares = [book.square().sum(1) for book in self._codebooks]

    def encode(self, rows: Tensor, channels: int) -> Tensor:
        """[frames, width] to the first `channels` codes of each frame."""
        residual, codes = rows.float(), []
        for book, squares in zip(self._codebooks[:channels], self._squares, strict=False):
            # The squared distance, less the residual's own square, which is the same for every code.
            codes.append(torch.addmm(squares, residual, book.T, alpha=-2).argmin(1))
            residual = residual - book[codes[-1]]
        return torch.stack(codes, 1)

    def decode(self, codes: Tensor) -> Tensor:
        """[..., channels] to [..., width]. The codes must be within their codebooks."""
        rows = functional.embedding(codes[..., 0], self._codebooks[0])
        for channel in range(1, codes.shape[-1]):
            rows += functional.embedding(codes[..., channel], self._codebooks[channel])
        return rows
