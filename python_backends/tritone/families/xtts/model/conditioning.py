"""The conditioning encoder and perceiver: a mel spectrogram to the GPT's voice latents."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tritone.families.xtts.checkpoint.weights import Weights

_PERCEIVER_HEAD = 64


class EncoderBlock(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        groups = 8 if width <= 16 else 16 if width <= 64 else 32
        while width % groups:
            groups //= 2
        self.norm = nn.GroupNorm(groups, width)
        self.qkv = nn.Conv1d(width, 3 * width, 1)
        self.proj_out = nn.Conv1d(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return self.attend(self.norm(x.mT).mT)  # the residual, too, starts from the normalised input

    def attend(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        q, k, v = pointwise(self.qkv, x).unflatten(-1, (self.heads, -1)).transpose(1, 2).chunk(3, -1)
        return x + pointwise(self.proj_out, _attend(q, k, v, mask))


class Encoder(nn.Module):
    def __init__(self, mels: int, width: int, heads: int, depth: int) -> None:
        super().__init__()
        self.init = nn.Conv1d(mels, width, 1)
        self.attn = nn.Sequential(*(EncoderBlock(width, heads) for _ in range(depth)))

    def forward(self, mel: Tensor) -> Tensor:
        return self.attn(pointwise(self.init, mel.mT))


class CrossAttention(nn.Module):
    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.to_q = nn.Linear(width, inner, bias=False)
        self.to_kv = nn.Linear(width, 2 * inner, bias=False)
        self.to_out = nn.Linear(inner, width, bias=False)

    def forward(self, latents: Tensor, context: Tensor, mask: Tensor | None) -> Tensor:
        projected = self.to_q(latents), *self.to_kv(torch.cat([latents, context], 1)).chunk(2, -1)
        q, k, v = (x.unflatten(-1, (-1, _PERCEIVER_HEAD)).transpose(1, 2) for x in projected)
        return self.to_out(_attend(q, k, v, mask))


class GatedGelu(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        value, gate = x.chunk(2, -1)
        return value * functional.gelu(gate)


class RmsNorm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.gamma = nn.Parameter(torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        return functional.normalize(x, dim=-1) * x.shape[-1] ** 0.5 * self.gamma


class Perceiver(nn.Module):
    def __init__(self, width: int, rows: int, inner: int, depth: int) -> None:
        super().__init__()
        hidden = width * 8 // 3
        self.latents = nn.Parameter(torch.zeros(rows, width))
        self.layers = nn.ModuleList(
            nn.Sequential(
                CrossAttention(width, inner),
                nn.Sequential(nn.Linear(width, 2 * hidden), GatedGelu(), nn.Linear(hidden, width)),
            )
            for _ in range(depth)
        )
        self.norm = RmsNorm(width)

    def forward(self, context: Tensor, mask: Tensor | None = None) -> Tensor:
        latents = self.latents.expand(len(context), -1, -1)
        if mask is not None:
            mask = functional.pad(mask, (len(self.latents), 0), value=True)
        for layer in self.layers:
            attend, feed_forward = layer.children()
            latents = latents + attend(latents, context, mask)
            latents = latents + feed_forward(latents)
        return self.norm(latents)


class Conditioner(nn.Module):
    PREFIX = "gpt."

    def __init__(self, encoder: Encoder, perceiver: Perceiver) -> None:
        super().__init__()
        self.conditioning_encoder, self.conditioning_perceiver = encoder, perceiver

    def forward(self, mel: Tensor) -> Tensor:
        """[chunks, mels, frames] to [chunks, rows, width]."""
        return self.conditioning_perceiver(self.conditioning_encoder(mel))

    @classmethod
    def load(cls, weights: Weights, heads: int) -> "Conditioner":
        width, mels, _ = weights["conditioning_encoder.init.weight"].shape
        rows = len(weights["conditioning_perceiver.latents"])
        inner = len(weights["conditioning_perceiver.layers.0.0.to_q.weight"])
        with torch.device("meta"):
            encoder = Encoder(mels, width, heads, weights.count("conditioning_encoder.attn."))
            perceiver = Perceiver(width, rows, inner, weights.count("conditioning_perceiver.layers."))
        return weights.fill(cls(encoder, perceiver))


def _attend(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None) -> Tensor:
    """`mask` is [batch, keys], and false for padding."""
    visible = None if mask is None else mask[:, None, None]
    return functional.scaled_dot_product_attention(q, k, v, visible).transpose(1, 2).flatten(2)


def pointwise(conv: nn.Conv1d, x: Tensor) -> Tensor:
    """A convolution of width 1 on [batch, frames, channels]."""
    return functional.linear(x, conv.weight[..., 0], conv.bias)
