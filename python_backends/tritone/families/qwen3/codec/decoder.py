"""Frames of codes to samples, in one pass. It is causal throughout. `packed` runs it on streams."""

from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from tritone.families.qwen3.checkpoint.codec_config import CodecConfig, DecoderConfig
from tritone.families.qwen3.checkpoint.codec_weights import codec_weights
from tritone.families.qwen3.codec.layers import CausalConv, TransformerLayer, code_vectors
from tritone.nn.heads import Stack

_KERNEL = 7
_DILATIONS = (1, 3, 9)


class Dequantizer(nn.Module):
    def __init__(self, config: CodecConfig, books: int) -> None:
        super().__init__()
        size, width = config.codebook_size, config.decoder.code_width
        stored = {"embedding_sum": torch.empty(size, width // 2), "cluster_usage": torch.empty(size)}
        layers = (nn.ModuleDict({"_codebook": nn.ParameterDict(stored)}) for _ in range(books))
        self.vq: Any = nn.ModuleDict({"layers": nn.ModuleList(layers)})
        self.output_proj = nn.Conv1d(width // 2, width, 1, bias=False)

    def tables(self) -> Tensor:
        """[books, codes, width]. The projection is linear, so it can come before the sum over the books."""
        books = (layer["_codebook"] for layer in self.vq["layers"])
        vectors = torch.stack([code_vectors(book["embedding_sum"], book["cluster_usage"]) for book in books])
        return vectors @ self.output_proj.weight[..., 0].T


class _GatedMlp(nn.Module):
    def __init__(self, sizes: Stack) -> None:
        super().__init__()
        self.gate_proj, self.up_proj = (nn.Linear(sizes.width, sizes.inner, bias=False) for _ in range(2))
        self.down_proj = nn.Linear(sizes.inner, sizes.width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.down_proj(functional.silu(self.gate_proj(x)) * self.up_proj(x))


class Transformer(nn.Module):
    def __init__(self, config: DecoderConfig) -> None:
        super().__init__()
        sizes = config.transformer
        self.input_proj = nn.Linear(config.latent_width, sizes.width)
        layers = (TransformerLayer(sizes, nn.RMSNorm, _GatedMlp(sizes)) for _ in range(sizes.layers))
        self.layers, self.norm = nn.Sequential(*layers), nn.RMSNorm(sizes.width, sizes.eps)
        self.output_proj = nn.Linear(sizes.width, config.latent_width)

    def forward(self, x: Tensor) -> Tensor:
        return self.output_proj(self.norm(self.layers(self.input_proj(x.T)))).T


class Upsample(nn.Module):
    """A transposed convolution, without the samples that lie beyond its input's end."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int) -> None:
        super().__init__()
        self.conv = nn.ConvTranspose1d(inputs, outputs, kernel, stride)

    def forward(self, x: Tensor) -> Tensor:
        return self.conv(x)[:, : x.shape[1] * self.conv.stride[0]]


class ConvNeXt(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.dwconv = CausalConv(nn.Conv1d(width, width, _KERNEL, groups=width))
        self.norm = nn.LayerNorm(width, 1e-6)
        self.pwconv1, self.pwconv2 = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.gamma = nn.Parameter(torch.empty(width))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.pointwise(self.dwconv(x).T).T

    def pointwise(self, rows: Tensor) -> Tensor:
        return self.gamma * self.pwconv2(functional.gelu(self.pwconv1(self.norm(rows))))


class Snake(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.alpha, self.beta = nn.Parameter(torch.empty(channels)), nn.Parameter(torch.empty(channels))

    def frequency_and_gain(self) -> Tensor:
        return torch.stack([self.alpha.exp(), 1 / (self.beta.exp() + 1e-9)])

    def forward(self, x: Tensor) -> Tensor:
        frequency, gain = self.frequency_and_gain()[..., None]
        return x + gain * torch.sin(frequency * x) ** 2


class ResidualUnit(nn.Module):
    def __init__(self, channels: int, dilation: int) -> None:
        super().__init__()
        self.act1, self.act2 = Snake(channels), Snake(channels)
        self.conv1 = CausalConv(nn.Conv1d(channels, channels, _KERNEL, dilation=dilation))
        self.conv2 = CausalConv(nn.Conv1d(channels, channels, 1))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.conv2(self.act2(self.conv1(self.act1(x))))


class Block(nn.Module):
    def __init__(self, channels: int, rate: int) -> None:
        super().__init__()
        units = (ResidualUnit(channels // 2, dilation) for dilation in _DILATIONS)
        self.block = nn.Sequential(Snake(channels), Upsample(channels, channels // 2, 2 * rate, rate), *units)

    def forward(self, x: Tensor) -> Tensor:
        return self.block(x)


class Decoder(nn.Module):
    """Its layers work on [channels, time]."""

    def __init__(self, config: CodecConfig) -> None:
        super().__init__()
        self.config, sizes = config, config.decoder
        latent, last = sizes.latent_width, sizes.channels >> len(sizes.rates)
        self.quantizer: Any = nn.ModuleDict(
            {"rvq_first": Dequantizer(config, 1), "rvq_rest": Dequantizer(config, config.codebooks - 1)}
        )
        self.pre_conv = CausalConv(nn.Conv1d(sizes.code_width, latent, 3))
        self.pre_transformer = Transformer(sizes)
        self.upsample = nn.Sequential(
            *(nn.Sequential(Upsample(latent, latent, by, by), ConvNeXt(latent)) for by in sizes.upsampling)
        )
        self.decoder = nn.Sequential(
            CausalConv(nn.Conv1d(latent, sizes.channels, _KERNEL)),
            *(Block(sizes.channels >> number, rate) for number, rate in enumerate(sizes.rates)),
            Snake(last),
            CausalConv(nn.Conv1d(last, 1, _KERNEL)),
        )

    @classmethod
    def load(cls, folder: Path, config: CodecConfig) -> Self:
        with torch.device("meta"):
            model = cls(config)
        return codec_weights(folder, "decoder.").fill(model).float()

    def tables(self) -> Tensor:
        return torch.cat([each.tables() for each in self.quantizer.values()])

    def forward(self, codes: Tensor) -> Tensor:
        """From [frames, codebooks]."""
        x = self.tables()[torch.arange(codes.shape[1]), codes].sum(1).T
        return self.decoder(self.upsample(self.pre_transformer(self.pre_conv(x))))[0].clamp(-1, 1)
