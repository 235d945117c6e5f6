"""Log-mel rows to codes. A batch's pieces are packed, and no row attends to another piece."""

import functools
import itertools
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tritone.core.tensors import Array
from tritone.families.mimo.checkpoint.codec import Checkpoint
from tritone.families.mimo.checkpoint.codec_config import Config
from tritone.families.mimo.model.codec_layers import Codebooks, Layer, Rotation
from tritone.nn.packed import attend_packed


class Piece(NamedTuple):
    mel: Tensor  # [rows, mels]
    channels: int


class Features(nn.Module):
    """All that comes before the quantizer."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        width, heads, pool = config.d_model, config.encoder_attention_heads, config.avg_pooler
        self.conv1 = nn.Conv1d(config.n_mels, width, config.kernel_size, padding=1)
        self.conv2 = nn.Conv1d(width, width, config.kernel_size, config.stride_size, padding=1)
        self.layers = nn.ModuleList(
            Layer(width, heads, config.encoder_ffn_dim) for _ in range(config.encoder_layers)
        )
        self.layer_norm = nn.LayerNorm(width)
        self.down_sample_layer = nn.ModuleList([nn.Conv1d(width, width, pool, pool, bias=False)])
        self.down_sample_norm = nn.LayerNorm(width)

    def forward(self, mel: Tensor, lengths: list[int]) -> tuple[Tensor, list[int]]:
        """[rows, mels] to [frames, width], and how many frames each piece has."""
        x, lengths = _convolve(self.conv1, mel, lengths)
        x, lengths = _convolve(self.conv2, functional.gelu(x), lengths)
        x = self._transform(functional.gelu(x), lengths)
        x, lengths = _convolve(self.down_sample_layer[0], x, lengths)
        return self.down_sample_norm(functional.gelu(x)), lengths

    def _transform(self, x: Tensor, lengths: list[int]) -> Tensor:
        config = self.config
        positions = torch.cat([torch.arange(length) for length in lengths]).to(x.device)
        cu_seqlens = torch.tensor([0, *itertools.accumulate(lengths)], dtype=torch.int32, device=x.device)
        head_size = config.d_model // config.encoder_attention_heads
        rotate = Rotation.at(positions, head_size, config.rope_theta, x.dtype)
        attend = functools.partial(attend_packed, lengths=lengths, cu_seqlens=cu_seqlens)
        skip: Tensor | int = 0
        for number, layer in enumerate(self.layers, 1):
            x = layer(x, rotate, attend)
            if number == config.encoder_skip_layer_id:
                skip = x
        return self.layer_norm(x + skip)


def _convolve(conv: nn.Module, x: Tensor, lengths: list[int]) -> tuple[Tensor, list[int]]:
    """As one matrix product. A tap beyond either end of its piece reads zeros."""
    assert isinstance(conv, nn.Conv1d)
    offsets, taps, start = np.arange(conv.kernel_size[0]) - int(conv.padding[0]), [], 0
    for length in lengths:
        at = np.arange(0, length, conv.stride[0])[:, None] + offsets
        taps.append(np.where((at >= 0) & (at < length), start + at, len(x)))
        start += length
    read = functional.pad(x, (0, 0, 0, 1))[torch.from_numpy(np.concatenate(taps)).to(x.device)]
    return functional.linear(read.mT.flatten(1), conv.weight.flatten(1), conv.bias), list(map(len, taps))


class Encoder:
    def __init__(self, checkpoint: Checkpoint, device: torch.device, dtype: torch.dtype) -> None:
        self.config, self._device, self._dtype = checkpoint.config, device, dtype
        with torch.device("meta"):
            features = Features(self.config)
        self.features = checkpoint.weights("encoder.").fill(features).to(device, dtype)
        self._codebooks = Codebooks(checkpoint, device)

    @torch.inference_mode()
    def __call__(self, batch: list[Piece]) -> list[Array]:
        """Each piece's codes, as int32 [frames, channels]."""
        mel = torch.cat([piece.mel.to(self._device) for piece in batch]).to(self._dtype)
        rows, lengths = self.features(mel, [len(piece.mel) for piece in batch])
        codes = self._codebooks.encode(rows, max(piece.channels for piece in batch)).int().cpu()
        return [
            part[:, : piece.channels].numpy() for piece, part in zip(batch, codes.split(lengths), strict=True)
        ]
