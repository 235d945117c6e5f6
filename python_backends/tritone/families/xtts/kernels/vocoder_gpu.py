"""The vocoder on a GPU, for many windows at once.

The windows are packed into one sequence, with a short gap after each that is zeroed at every layer.
So each sees exactly the zero padding that it would see alone, no work goes into padding windows to one
length, and the only shape left for CUDA graphs to fix is the total.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from tritone.families.xtts.frames import SAMPLES_PER_FRAME
from tritone.families.xtts.kernels.convolution import convolve, packed, pad_channels
from tritone.families.xtts.kernels.residual_layer import ResidualLayer
from tritone.families.xtts.model.vocoder import KERNELS, LAST_SLOPE, SLOPE, UPSAMPLING, Vocoder
from tritone.nn.graphs import Graphed, bucket_sizes

GAP = 4  # frames; the furthest that one convolution reaches is 25 rows at 8 rows a frame
MAX_WINDOWS = 256


class PackedVocoder:
    def __init__(self, model: Vocoder, device: torch.device, dtype: torch.dtype, capacity: int) -> None:
        self._device, self._dtype = device, dtype
        self._pre = packed(model.conv_pre, device, dtype)[0]
        self._ups = [self._transposed(up) for up in model.ups]
        self._blocks = [[self._block(block) for block in model.blocks(n)] for n in range(len(UPSAMPLING))]
        self._post = packed(model.conv_post, device, dtype)

        # The speaker enters as a bias of the first layer and of each upsampling: one product makes all.
        weights, biases = [], []
        layers: Any = [model.conv_pre, *model.ups], [model.cond_layer, *model.conds], [1, *UPSAMPLING]
        for conv, cond, factor in zip(*layers, strict=True):
            weights.append(pad_channels(cond.weight[..., 0].float(), 0).repeat(factor, 1))
            biases.append(pad_channels(cond.bias.float() + conv.bias.float(), 0).repeat(factor))
        self._speaker_weight, self._speaker_bias = torch.cat(weights).to(device), torch.cat(biases).to(device)
        self._biases = torch.zeros(MAX_WINDOWS, len(self._speaker_bias), device=device)
        self._layer_biases = self._biases.split([len(bias) for bias in biases], dim=1)

        self._frames = torch.zeros(capacity, self._pre.shape[1], dtype=dtype, device=device)
        self._owners = torch.zeros(capacity, dtype=torch.int32, device=device)
        self._samples = torch.zeros(capacity * SAMPLES_PER_FRAME, device=device)
        self._graphs = Graphed(self._run, bucket_sizes(32, capacity, per_doubling=4))

    def capture(self, stream: torch.cuda.Stream) -> None:
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            self._graphs.capture(torch.cuda.graph_pool_handle())

    def __call__(self, frames: Tensor, owners: Tensor, speakers: Tensor) -> Tensor:
        """Samples for [frames, width], valid until the next call. Frames in a gap must be zero."""
        count, width = frames.shape
        padded = self._graphs.padded(count)
        self._frames[:count, :width], self._owners[:count] = frames, owners
        self._frames[count:padded], self._owners[count:padded] = 0, -1
        self._biases[: len(speakers)] = functional.linear(speakers, self._speaker_weight, self._speaker_bias)
        self._graphs(padded)
        return self._samples[: count * SAMPLES_PER_FRAME]

    def _run(self, count: int) -> None:
        """`Vocoder.forward`, except that each value is stored after the leaky ReLU that follows it."""
        owners = self._owners[:count]
        x = convolve(self._frames[:count], self._pre, self._layer_biases[0], owners)
        for stage, factor in enumerate(UPSAMPLING):
            x = convolve(x, self._ups[stage], self._layer_biases[stage + 1], owners).view(len(x) * factor, -1)
            x = self._resblocks(x, owners, stage)
        y = convolve(x, *self._post, owners, slope=1.0, dtype=torch.float32)
        torch.tanh(y[:, 0], out=self._samples[: len(y)])

    def _resblocks(self, x: Tensor, owners: Tensor, stage: int) -> Tensor:
        """The mean of a stage's residual blocks."""
        results: list[Tensor] = []
        for *layers, last in self._blocks[stage]:
            y = x
            for layer in layers:
                y = layer(y, owners)
            if len(results) < len(KERNELS) - 1:
                results.append(last(y, owners, slope=1.0))
        return last(y, owners, SLOPE if stage < len(UPSAMPLING) - 1 else LAST_SLOPE, results)

    def _block(self, block: Any) -> list[ResidualLayer]:
        pairs = zip(block.convs1, block.convs2, strict=True)
        return [ResidualLayer(*pair, self._device, self._dtype) for pair in pairs]

    def _transposed(self, conv: Any) -> Tensor:
        """Upsampling by n is a convolution of three taps that makes n rows' channels side by side."""
        factor = conv.stride[0]
        weight = functional.pad(pad_channels(conv.weight, 0, 1), (factor // 2, factor // 2))
        taps = weight.unflatten(2, (3, factor)).flip(2).permute(2, 0, 3, 1).flatten(2)
        return taps.contiguous().to(self._device, self._dtype)
