"""The HiFi-GAN vocoder: frames of latents and a speaker vector to samples."""

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from tritone.families.xtts.checkpoint.weights import Weights

SLOPE = 0.1
LAST_SLOPE = 0.01
UPSAMPLING = (8, 8, 2, 2)
KERNELS = (3, 7, 11)
DILATIONS = (1, 3, 5)


class ResBlock(nn.Module):
    def __init__(self, channels: int, kernel: int) -> None:
        super().__init__()
        self.convs1 = nn.ModuleList(_same(channels, channels, kernel, dilation) for dilation in DILATIONS)
        self.convs2 = nn.ModuleList(_same(channels, channels, kernel) for _ in DILATIONS)

    def forward(self, x: Tensor) -> Tensor:
        for dilated, plain in zip(self.convs1, self.convs2, strict=True):
            x = x + plain(leaky_relu(dilated(leaky_relu(x, SLOPE)), SLOPE))
        return x


class Vocoder(nn.Module):
    PREFIX = "hifigan_decoder.waveform_decoder."

    def __init__(self, width: int, speaker_width: int, channels: int) -> None:
        super().__init__()
        widths = [channels >> stage for stage in range(1, len(UPSAMPLING) + 1)]
        self.conv_pre = _same(width, channels, 7)
        self.cond_layer = nn.Conv1d(speaker_width, channels, 1)
        self.ups = nn.ModuleList(
            nn.ConvTranspose1d(2 * out, out, 2 * factor, factor, factor // 2)
            for out, factor in zip(widths, UPSAMPLING, strict=True)
        )
        self.conds = nn.ModuleList(nn.Conv1d(speaker_width, out, 1) for out in widths)
        self.resblocks = nn.ModuleList(ResBlock(out, kernel) for out in widths for kernel in KERNELS)
        self.conv_post = nn.Conv1d(widths[-1], 1, 7, padding=3, bias=False)

    def forward(self, frames: Tensor, speaker: Tensor) -> Tensor:
        """[batch, width, frames] and [batch, speaker width] to [batch, samples]."""
        speaker = speaker[..., None]
        x = self.conv_pre(frames) + self.cond_layer(speaker)
        for stage, (up, cond) in enumerate(zip(self.ups, self.conds, strict=True)):
            x = up(leaky_relu(x, SLOPE)) + cond(speaker)
            x = sum(block(x) for block in self.blocks(stage)) / len(KERNELS)
        return self.conv_post(leaky_relu(x, LAST_SLOPE)).tanh()[:, 0]

    def blocks(self, stage: int) -> list[nn.Module]:
        return list(self.resblocks)[stage * len(KERNELS) : (stage + 1) * len(KERNELS)]

    @classmethod
    def load(cls, weights: Weights) -> "Vocoder":
        channels, width, _ = weights["conv_pre.weight"].shape
        with torch.device("meta"):
            model = cls(width, weights["cond_layer.weight"].shape[1], channels)
        return weights.fill(model)


def _same(inputs: int, outputs: int, kernel: int, dilation: int = 1) -> nn.Conv1d:
    return nn.Conv1d(inputs, outputs, kernel, padding=kernel // 2 * dilation, dilation=dilation)
