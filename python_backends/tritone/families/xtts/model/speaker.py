"""The speaker encoder: a squeeze-and-excitation ResNet with attentive statistics pooling."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tritone.families.xtts.checkpoint.weights import Weights

MELS = 64
STAGES = 4


class Excitation(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        inner = channels // 8
        self.fc = nn.Sequential(
            nn.Linear(channels, inner), nn.ReLU(), nn.Linear(inner, channels), nn.Sigmoid()
        )

    def forward(self, x: Tensor) -> Tensor:
        return x * self.fc(x.mean((2, 3)))[..., None, None]


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, channels: int, stride: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, channels, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(channels)
        self.conv2 = nn.Conv2d(channels, channels, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(channels)
        self.se = Excitation(channels)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.extend(
                [nn.Conv2d(inputs, channels, 1, stride, bias=False), nn.BatchNorm2d(channels)]
            )

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn2(self.conv2(self.bn1(self.conv1(x).relu())))
        return (self.se(y) + self.downsample(x)).relu()


class SpeakerEncoder(nn.Module):
    PREFIX = "hifigan_decoder.speaker_encoder."

    def __init__(self, channels: list[int], depths: list[int], attention: int, outputs: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(1, channels[0], 3, 1, 1)
        self.bn1 = nn.BatchNorm2d(channels[0])
        for stage, (width, depth) in enumerate(zip(channels, depths, strict=True)):
            first = ResidualBlock(channels[stage - 1], width, 2) if stage else ResidualBlock(width, width, 1)
            rest = (ResidualBlock(width, width, 1) for _ in range(depth - 1))
            self.add_module(f"layer{stage + 1}", nn.Sequential(first, *rest))
        features = channels[-1] * MELS // 2 ** (STAGES - 1)
        self.attention = nn.Sequential(
            nn.Conv1d(features, attention, 1),
            nn.ReLU(),
            nn.BatchNorm1d(attention),
            nn.Conv1d(attention, features, 1),
            nn.Softmax(2),
        )
        self.fc = nn.Linear(2 * features, outputs)

    def forward(self, mel: Tensor) -> Tensor:
        """A power spectrogram [batch, mels, frames] to unit vectors [batch, outputs]."""
        x = functional.layer_norm((mel + 1e-6).log(), mel.shape[-1:])
        x = self.bn1(self.conv1(x[:, None]).relu())
        for stage in range(STAGES):
            x = self.get_submodule(f"layer{stage + 1}")(x)
        x = x.flatten(1, 2)
        return self.pool(x, self.attention(x))

    def pool(self, x: Tensor, weight: Tensor) -> Tensor:
        mean = (x * weight).sum(2)
        deviation = ((x * x * weight).sum(2) - mean * mean).clamp(min=1e-5).sqrt()
        return functional.normalize(self.fc(torch.cat([mean, deviation], 1)), dim=1)

    @classmethod
    def load(cls, weights: Weights) -> "SpeakerEncoder":
        stages = [f"layer{stage + 1}." for stage in range(STAGES)]
        channels = [len(weights[f"{stage}0.conv1.weight"]) for stage in stages]
        depths = [weights.count(stage) for stage in stages]
        with torch.device("meta"):
            model = cls(channels, depths, len(weights["attention.0.weight"]), len(weights["fc.weight"]))
        return weights.fill(model)
