"""A recording to a speaker embedding: ECAPA-TDNN (arXiv 2005.07143) without batch norm, on a log mel."""

from collections import OrderedDict
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchaudio.functional import melscale_fbanks

from tritone.families.qwen3.checkpoint.codec_config import SpeakerConfig, read_speaker_config
from tritone.families.qwen3.checkpoint.codec_weights import speaker_weights

RATE = 24000
_WINDOW, _HOP, _BANDS = 1024, 256, 128
_GROUPS = 8  # of channels, in a Res2Net block
_DILATIONS = (2, 3, 4)


class LogMel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        with torch.device("cpu"):
            bank = melscale_fbanks(_WINDOW // 2 + 1, 0, RATE / 2, _BANDS, RATE, "slaney", "slaney")
            self.bank = nn.Buffer(bank.T, persistent=False)
            self.window = nn.Buffer(torch.hann_window(_WINDOW), persistent=False)

    def forward(self, samples: Tensor) -> Tensor:
        padded = functional.pad(samples[None], ((_WINDOW - _HOP) // 2,) * 2, "reflect")[0]
        spectrum = torch.stft(padded, _WINDOW, _HOP, window=self.window, center=False, return_complex=True)
        magnitudes = (spectrum.real**2 + spectrum.imag**2 + 1e-9).sqrt()
        return (self.bank @ magnitudes).clamp(min=1e-5).log()


def _tdnn(inputs: int, outputs: int, kernel: int = 1, dilation: int = 1) -> nn.Module:
    conv = nn.Conv1d(inputs, outputs, kernel, dilation=dilation, padding="same", padding_mode="reflect")
    return nn.Sequential(OrderedDict(conv=conv, relu=nn.ReLU()))


class _Res2Net(nn.Module):
    """The first group of channels passes unchanged. From the third on, each also gets the result before."""

    def __init__(self, channels: int, dilation: int) -> None:
        super().__init__()
        width = channels // _GROUPS
        self.blocks = nn.ModuleList(_tdnn(width, width, 3, dilation) for _ in range(_GROUPS - 1))

    def forward(self, x: Tensor) -> Tensor:
        first, *groups = x.chunk(_GROUPS)
        results: list[Tensor] = []
        for block, group in zip(self.blocks, groups, strict=True):
            results.append(block(group + results[-1] if results else group))
        return torch.cat([first, *results])


class _SqueezeExcitation(nn.Module):
    def __init__(self, channels: int, inner: int) -> None:
        super().__init__()
        self.conv1, self.conv2 = nn.Conv1d(channels, inner, 1), nn.Conv1d(inner, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.conv2(self.conv1(x.mean(1, keepdim=True)).relu()).sigmoid()


class _Block(nn.Module):
    def __init__(self, config: SpeakerConfig, dilation: int) -> None:
        super().__init__()
        self.tdnn1, self.tdnn2 = (_tdnn(config.channels, config.channels) for _ in range(2))
        self.res2net_block = _Res2Net(config.channels, dilation)
        self.se_block = _SqueezeExcitation(config.channels, config.gate_channels)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.se_block(self.tdnn2(self.res2net_block(self.tdnn1(x))))


class _AttentivePooling(nn.Module):
    def __init__(self, channels: int, inner: int) -> None:
        super().__init__()
        self.tdnn, self.conv = _tdnn(3 * channels, inner), nn.Conv1d(inner, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        context = _mean_and_deviation(x, 1 / x.shape[1]).expand(-1, x.shape[1])
        return _mean_and_deviation(x, self.conv(self.tdnn(torch.cat([x, context])).tanh()).softmax(1))


def _mean_and_deviation(x: Tensor, weights: Tensor | float) -> Tensor:
    mean = (weights * x).sum(1, keepdim=True)
    return torch.cat([mean, (weights * (x - mean) ** 2).sum(1, keepdim=True).clamp(min=1e-12).sqrt()])


class SpeakerEncoder(nn.Module):
    """Its layers work on [channels, time], and are named as the checkpoint's tensors."""

    def __init__(self, config: SpeakerConfig) -> None:
        super().__init__()
        joined = len(_DILATIONS) * config.channels
        self.mel = LogMel()
        self.blocks = nn.ModuleList(
            [_tdnn(_BANDS, config.channels, 5), *(_Block(config, dilation) for dilation in _DILATIONS)]
        )
        self.mfa, self.asp = _tdnn(joined, joined), _AttentivePooling(joined, config.attention_channels)
        self.fc = nn.Conv1d(2 * joined, config.width, 1)

    @classmethod
    def load(cls, folder: Path) -> Self:
        with torch.device("meta"):
            model = cls(read_speaker_config(folder))
        return speaker_weights(folder).fill(model).float()

    def forward(self, samples: Tensor) -> Tensor:
        outputs = [self.mel(samples)]
        for block in self.blocks:
            outputs.append(block(outputs[-1]))
        return self.fc(self.asp(self.mfa(torch.cat(outputs[-len(_DILATIONS) :]))))[:, 0]
