"""The modules that turn codes into samples. They work on rows, and leave time and batches to the caller."""

from collections.abc import Iterable
from typing import Self

import torch
from torch import Tensor, nn

from tritone.families.mimo.checkpoint.codec import Checkpoint
from tritone.families.mimo.checkpoint.codec_config import Config
from tritone.families.mimo.model.codec_layers import Attend, Layer, Rotation

_MAX_MAGNITUDE = 100


class Upsampling(nn.Module):
    """A transposed convolution, and a GroupNorm whose one mean and variance the caller supplies."""

    def __init__(self, inputs: int, outputs: int, kernel: int) -> None:
        super().__init__()
        self.conv = nn.ConvTranspose1d(inputs, outputs, kernel)
        self.norm = nn.GroupNorm(1, outputs)

    @property
    def bias(self) -> Tensor:
        assert self.conv.bias is not None
        return self.conv.bias

    def taps(self, rows: Tensor) -> Tensor:
        """What each row adds to the outputs that it reaches, without the bias: [rows, kernel, outputs]."""
        return (rows @ self.conv.weight.flatten(1)).unflatten(1, self.conv.weight.shape[1:]).mT

    def normalize(self, rows: Tensor, statistics: Tensor) -> Tensor:
        """`statistics` is [rows, 2]."""
        mean, variance = statistics.float().split(1, 1)
        return (rows - mean) * (variance + self.norm.eps).rsqrt() * self.norm.weight + self.norm.bias


class Stack(nn.Module):
    def __init__(self, width: int, heads: int, inner: int, depth: int, theta: float) -> None:
        super().__init__()
        self.heads, self.head_size, self.theta = heads, width // heads, theta
        self.layers = nn.ModuleList(Layer(width, heads, inner) for _ in range(depth))
        self.layer_norm = nn.LayerNorm(width)

    def forward(self, rows: Tensor, positions: Tensor, attends: Iterable[Attend]) -> Tensor:
        rotate = Rotation.at(positions, self.head_size, self.theta, rows.dtype)
        for layer, attend in zip(self.layers, attends, strict=True):
            rows = layer(rows, rotate, attend)
        return self.layer_norm(rows)


class Head(nn.Module):
    """The inverse STFT head: rows to windows of samples, ready for overlap-add."""

    def __init__(self, width: int, nfft: int) -> None:
        super().__init__()
        self.out = nn.Linear(width, nfft + 2)
        self.istft = nn.ParameterDict({"window": torch.empty(nfft)})

    def basis(self) -> Tensor:
        """The windowed inverse FFT as a matrix. An FFT would make a new plan for each number of rows."""
        window = self.istft["window"]
        unit = torch.eye(len(window) // 2 + 1, dtype=torch.complex128)
        return torch.fft.irfft(torch.cat([unit, unit * 1j]), len(window)).to(window) * window

    def forward(self, rows: Tensor, basis: Tensor) -> Tensor:
        log_magnitude, phase = self.out(rows).chunk(2, 1)
        magnitude = log_magnitude.exp().clamp(max=_MAX_MAGNITUDE)
        return torch.cat([magnitude * phase.cos(), magnitude * phase.sin()], 1) @ basis


class Vocoder(Stack):
    def __init__(self, config: Config) -> None:
        sizes = config.vocoder_attention_heads, config.vocoder_intermediate_dim, config.vocoder_num_layers
        super().__init__(config.vocoder_dim, *sizes, config.rope_theta)
        self.embeddings = nn.Linear(config.n_mels, config.vocoder_dim, bias=False)
        self.head = Head(config.vocoder_dim, config.nfft)


class Decoder(Stack):
    def __init__(self, config: Config) -> None:
        sizes = config.decoder_attention_heads, config.decoder_ffn_dim, config.decoder_layers
        super().__init__(config.d_model, *sizes, config.rope_theta)
        self.dconv1 = Upsampling(config.d_model, config.d_model, config.avg_pooler)
        self.dconv2 = Upsampling(config.d_model, config.n_mels, config.decoder_kernel_size)
        self.vocoder = Vocoder(config)

    @classmethod
    def load(cls, checkpoint: Checkpoint, device: torch.device, dtype: torch.dtype) -> Self:
        """The two stacks take `dtype`. Everything else is float32."""
        with torch.device("meta"):
            model = cls(checkpoint.config)
        checkpoint.weights("decoder.").fill(model)
        for stack in (model, model.vocoder):
            stack.layers.to(device, dtype)
            stack.layer_norm.to(device, dtype)
        for part in (model.dconv1, model.dconv2, model.vocoder.embeddings, model.vocoder.head):
            part.to(device, torch.float32)
        return model
