"""The decoder on runs of frames from many streams at once. `history.py` describes the layout.

It has two halves, so that frames whose audio is not wanted can skip the second, which has 99% of the work.
"""

import copy
from types import ModuleType
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from tritone.families.qwen3.codec import history as plain
from tritone.families.qwen3.codec.decoder import Decoder, Snake
from tritone.families.qwen3.codec.history import Convolution
from tritone.nn.rotary import cos_sin_cache

_ALIGNMENT = 64  # values; a GPU reads aligned rows faster


class Backend:
    """Where the layers run, and the state of every stream: one row for each slot, with all its histories."""

    def __init__(self, operations: ModuleType, device: torch.device, dtype: torch.dtype) -> None:
        """`operations` is `history` or its kernels."""
        self.operations, self.device, self.dtype = operations, device, dtype
        self.state_size = 0
        self.state = torch.empty(0)

    def place(self, weight: Tensor, dtype: torch.dtype | None = None) -> Tensor:
        return weight.to(self.device, dtype or self.dtype).contiguous()

    def module(self, module: nn.Module) -> Any:
        return copy.deepcopy(module).to(self.device, self.dtype)


class _History:
    def __init__(self, backend: Backend, reach: int, width: int) -> None:
        self.reach, self._backend, self._width = reach, backend, width
        self._columns = slice(backend.state_size, backend.state_size + reach * width)
        backend.state_size += -(-reach * width // _ALIGNMENT) * _ALIGNMENT

    @property
    def rows(self) -> Tensor:
        return self._backend.state[:, self._columns].unflatten(1, (self.reach, self._width))

    def remember(self, x: Tensor, table: Tensor) -> None:
        self._backend.operations.remember(x, self.rows, table)


class _Conv:
    """A convolution and the Snake after it. Upsampling by n makes n rows' channels side by side."""

    def __init__(self, backend: Backend, conv: Any, snake: Snake | None = None) -> None:
        self._backend, self._channels, (self.factor,) = backend, conv.out_channels, conv.stride
        if isinstance(conv, nn.ConvTranspose1d):
            weight = conv.weight.unflatten(2, (-1, self.factor)).permute(2, 0, 3, 1).flatten(2)
        else:
            weight = conv.weight.flip(2).permute(2, 1, 0)
        self._conv = Convolution(
            backend.place(weight),
            backend.place(conv.bias.tile(self.factor), torch.float32),
            conv.dilation[0],
            backend.place(snake.frequency_and_gain().tile(self.factor), torch.float32) if snake else None,
        )
        self.reach = (len(weight) - 1) * conv.dilation[0]
        self._history = _History(backend, self.reach, conv.in_channels) if self.reach else None

    def summed(self, x: Tensor, table: Tensor, dtype: torch.dtype | None = None) -> Tensor:
        self._run(x, table, None, summed := self._output(x, dtype), None)
        return summed

    def activated(self, x: Tensor, table: Tensor, residual: Tensor | None = None) -> Tensor:
        self._run(x, table, residual, None, activated := self._output(x))
        return activated

    def both(self, x: Tensor, table: Tensor, residual: Tensor | None = None) -> tuple[Tensor, Tensor]:
        self._run(x, table, residual, summed := self._output(x), activated := self._output(x))
        return summed, activated

    def _output(self, x: Tensor, dtype: torch.dtype | None = None) -> Tensor:
        return x.new_empty(len(x) * self.factor, self._channels, dtype=dtype)

    def _run(self, x: Tensor, table: Tensor, residual: Tensor | None, *outputs: Tensor | None) -> None:
        history, wide = self._history, (each if each is None else each.view(len(x), -1) for each in outputs)
        self._backend.operations.convolve(x, history and history.rows, table, self._conv, residual, *wide)
        if history:
            history.remember(x, table)


class _TransformerLayer:
    def __init__(self, backend: Backend, layer: Any) -> None:
        attention, mlp, place = layer.self_attn, layer.mlp, backend.place
        self._backend, heads = backend, attention.heads
        self._norms = backend.module(layer.input_layernorm), backend.module(layer.post_attention_layernorm)
        self._qkv = place(
            torch.cat([attention.q_proj.weight, attention.k_proj.weight, attention.v_proj.weight])
        )
        self._output = place(layer.self_attn_layer_scale.scale[:, None] * attention.o_proj.weight)
        self._gate_and_up = place(torch.cat([mlp.gate_proj.weight, mlp.up_proj.weight]))
        self._down = place(layer.mlp_layer_scale.scale[:, None] * mlp.down_proj.weight)
        self._cos_sin = cos_sin_cache(heads, backend.device, torch.float32)
        self._history = _History(backend, heads.positions - 1, 2 * heads.keys * heads.size)

    def __call__(self, x: Tensor, table: Tensor) -> Tensor:
        qkv = functional.linear(self._norms[0](x), self._qkv)
        query, key_value = qkv.tensor_split([qkv.shape[1] // 3], 1)
        attended = self._backend.operations.attend(query, key_value, self._history.rows, table, self._cos_sin)
        self._history.remember(key_value, table)
        x = torch.addmm(x, attended, self._output.T)
        gate, up = functional.linear(self._norms[1](x), self._gate_and_up).chunk(2, 1)
        return torch.addmm(x, functional.silu(gate) * up, self._down.T)


class Latents:
    """The first half: a row for each frame of codes."""

    def __init__(self, backend: Backend, decoder: Decoder) -> None:
        transformer = decoder.pre_transformer
        self._tables = backend.place(decoder.tables())
        self._books = torch.arange(len(self._tables), device=backend.device)
        self._conv = _Conv(backend, decoder.pre_conv.conv)
        self._layers = [_TransformerLayer(backend, layer) for layer in transformer.layers]
        self._input = backend.module(transformer.input_proj)
        self._output = backend.module(nn.Sequential(transformer.norm, transformer.output_proj))

    def __call__(self, codes: Tensor, table: Tensor) -> Tensor:
        x = self._input(self._conv.summed(self._tables[self._books, codes].sum(1), table))
        for layer in self._layers:
            x = layer(x, table)
        return self._output(x)


class _ConvNeXtStage:
    def __init__(self, backend: Backend, stage: Any) -> None:
        self.upsample, self._block = _Conv(backend, stage[0].conv), backend.module(stage[1])
        depthwise = stage[1].dwconv.conv
        self._weight = backend.place(depthwise.weight[:, 0].flip(1).T, torch.float32)
        self._back = torch.arange(len(self._weight), device=backend.device)
        self.history = _History(backend, len(self._weight) - 1, depthwise.in_channels)

    def __call__(self, x: Tensor, table: Tensor) -> Tensor:
        x = self.upsample.summed(x, table)
        mixed = (plain.windows(x, self.history.rows, table, self._back) * self._weight).sum(1)
        self.history.remember(x, table)
        return x + self._block.pointwise((mixed + self._block.dwconv.conv.bias).to(x.dtype))


class _Block:
    """From the result of its own first Snake to that of the `following` one."""

    def __init__(self, backend: Backend, block: Any, following: Snake) -> None:
        _, upsample, *units = block.block
        snakes = [*(unit.act1 for unit in units), following]
        self.upsample = _Conv(backend, upsample.conv, snakes[0])
        self.units = [
            (_Conv(backend, unit.conv1.conv, unit.act2), _Conv(backend, unit.conv2.conv, snake))
            for unit, snake in zip(units, snakes[1:], strict=True)
        ]

    def __call__(self, activated: Tensor, table: Tensor) -> Tensor:
        x, activated = self.upsample.both(activated, table)
        for dilated, pointwise in self.units[:-1]:
            x, activated = pointwise.both(dilated.activated(activated, table), table, x)
        dilated, pointwise = self.units[-1]
        return pointwise.activated(dilated.activated(activated, table), table, x)


class Waveform:
    """The second half: samples for each row of `Latents`."""

    def __init__(self, backend: Backend, decoder: Any) -> None:
        first, *blocks, snake, last = decoder.decoder
        snakes = [*(block.block[0] for block in blocks), snake]
        self._stages = [_ConvNeXtStage(backend, stage) for stage in decoder.upsample]
        self._first, self._last = _Conv(backend, first.conv, snakes[0]), _Conv(backend, last.conv)
        self._blocks = [_Block(backend, *pair) for pair in zip(blocks, snakes[1:], strict=True)]

    @property
    def context(self) -> int:
        """How many earlier frames' latents a frame's samples depend on."""
        rows = self._last.reach
        for block in reversed(self._blocks):
            rows += sum(dilated.reach for dilated, _ in block.units)
            rows = -(-rows // block.upsample.factor) + block.upsample.reach
        rows += self._first.reach
        for stage in reversed(self._stages):
            rows = -(-(rows + stage.history.reach) // stage.upsample.factor)
        return rows

    def __call__(self, x: Tensor, table: Tensor) -> Tensor:
        for stage in self._stages:
            x = stage(x, table)
        x = self._first.activated(x, table)
        for block in self._blocks:
            x = block(x, table)
        return self._last.summed(x, table, torch.float32).view(len(table), -1).clamp(-1, 1)
