"""Samples to frames of codes: the encoding half of Mimi (arXiv 2410.00037)."""

from collections import OrderedDict
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn

from tritone.families.qwen3.checkpoint.codec_config import CodecConfig, EncoderConfig
from tritone.families.qwen3.checkpoint.codec_weights import codec_weights
from tritone.families.qwen3.codec.layers import CausalConv, TransformerLayer, code_vectors
from tritone.nn.heads import Stack


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        narrow, widen = nn.Conv1d(channels, channels // 2, 3), nn.Conv1d(channels // 2, channels, 1)
        self.block = nn.Sequential(nn.ELU(), CausalConv(narrow), nn.ELU(), CausalConv(widen))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.block(x)


def _convolutions(config: EncoderConfig) -> nn.Module:
    channels = config.filters
    layers = nn.Sequential(CausalConv(nn.Conv1d(1, channels, 7)))
    for stride in config.strides:
        downsample = nn.Conv1d(channels, 2 * channels, 2 * stride, stride)
        layers.extend([_Residual(channels), nn.ELU(), CausalConv(downsample)])
        channels *= 2
    layers.extend([nn.ELU(), CausalConv(nn.Conv1d(channels, config.transformer.width, 3))])
    return nn.Sequential(OrderedDict(layers=layers))


def _transformer(sizes: Stack) -> nn.Module:
    def mlp() -> nn.Module:
        fc1, fc2 = nn.Linear(sizes.width, sizes.inner, False), nn.Linear(sizes.inner, sizes.width, False)
        return nn.Sequential(OrderedDict(fc1=fc1, gelu=nn.GELU(), fc2=fc2))

    layers = nn.Sequential(*(TransformerLayer(sizes, nn.LayerNorm, mlp()) for _ in range(sizes.layers)))
    return nn.Sequential(OrderedDict(layers=layers))


class _ResidualQuantizer(nn.Module):
    """Each codebook encodes what those before it have left over."""

    def __init__(self, config: CodecConfig, books: int) -> None:
        super().__init__()
        size, width = config.codebook_size, config.encoder.code_width
        self.input_proj = nn.Conv1d(config.encoder.transformer.width, width, 1, bias=False)
        stored = {"embed_sum": torch.empty(size, width), "cluster_usage": torch.empty(size)}
        self.layers = nn.ModuleList(
            nn.ModuleDict({"codebook": nn.ParameterDict(stored)}) for _ in range(books)
        )

    def forward(self, x: Tensor) -> Tensor:
        residual, codes = self.input_proj(x).T, []
        for layer in self.layers:
            book = layer.get_submodule("codebook")
            vectors = code_vectors(book.get_parameter("embed_sum"), book.get_parameter("cluster_usage"))
            codes.append(torch.cdist(residual, vectors).argmin(1))
            residual = residual - vectors[codes[-1]]
        return torch.stack(codes, 1)


class Encoder(nn.Module):
    def __init__(self, config: CodecConfig) -> None:
        super().__init__()
        width = config.encoder.transformer.width
        self.encoder = _convolutions(config.encoder)
        self.encoder_transformer = _transformer(config.encoder.transformer)
        self.downsample = CausalConv(nn.Conv1d(width, width, 4, 2, bias=False), "replicate")
        self.quantizer = nn.ModuleDict(
            {  # the checkpoint has more acoustic codebooks than the talker uses
                "semantic_residual_vector_quantizer": _ResidualQuantizer(config, 1),
                "acoustic_residual_vector_quantizer": _ResidualQuantizer(config, config.codebooks - 1),
            }
        )

    @classmethod
    def load(cls, folder: Path, config: CodecConfig) -> Self:
        with torch.device("meta"):
            model = cls(config)
        return codec_weights(folder, "encoder.").fill(model).float()

    def forward(self, samples: Tensor) -> Tensor:
        """[frames, codebooks]. The last frame may be incomplete."""
        x = self.downsample(self.encoder_transformer(self.encoder(samples[None]).T).T)
        return torch.cat([quantizer(x) for quantizer in self.quantizer.values()], 1)
