"""The vocoder's convolutions on a CPU, as matrix products over rows of channels.

PyTorch's own take about twice as long, and compile a kernel for each new length.
"""

import torch
from torch import Tensor, nn

from tritone.families.xtts.model.vocoder import Vocoder

_FEWEST_CHANNELS = 8


class RowConv(nn.Module):
    """For a batch of one. Its input and output are [1, channels, time], stored with channels last."""

    def __init__(self, conv: nn.Conv1d) -> None:
        super().__init__()
        self._taps = conv.weight.permute(2, 1, 0).contiguous()
        self._bias = torch.zeros(conv.out_channels) if conv.bias is None else conv.bias
        self._dilation = conv.dilation[0]

    def forward(self, x: Tensor) -> Tensor:
        rows, middle = x[0].T.contiguous(), len(self._taps) // 2
        out = torch.addmm(self._bias, rows, self._taps[middle])
        for number in range(1, middle + 1):
            shift = number * self._dilation
            out[shift:].addmm_(rows[:-shift], self._taps[middle - number])
            out[:-shift].addmm_(rows[shift:], self._taps[middle + number])
        return out.T[None]


class RowUpsampling(nn.Module):
    """A transposed convolution whose kernel is twice its stride: each row feeds two runs of outputs."""

    def __init__(self, conv: nn.ConvTranspose1d) -> None:
        super().__init__()
        self._halves = [half.flatten(1).contiguous() for half in conv.weight.mT.chunk(2, 1)]
        self._bias = torch.zeros(conv.out_channels) if conv.bias is None else conv.bias
        self._stride = conv.stride[0]

    def forward(self, x: Tensor) -> Tensor:
        rows = x[0].T.contiguous()
        out = self._bias.repeat(len(rows) + 1, self._stride)
        out[:-1].addmm_(rows, self._halves[0])
        out[1:].addmm_(rows, self._halves[1])
        return out.view(-1, len(self._bias))[self._stride // 2 : -self._stride // 2].T[None]


def in_rows(vocoder: Vocoder) -> Vocoder:
    """Swap the vocoder's convolutions for these, if it is wide enough to gain by it."""
    if vocoder.conv_post.in_channels < _FEWEST_CHANNELS:
        return vocoder
    for name, layer in list(vocoder.named_modules()):
        if isinstance(layer, nn.Conv1d):
            vocoder.set_submodule(name, RowConv(layer))
        elif isinstance(layer, nn.ConvTranspose1d):
            vocoder.set_submodule(name, RowUpsampling(layer))
    return vocoder
