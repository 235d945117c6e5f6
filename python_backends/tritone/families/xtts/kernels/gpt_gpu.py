"""The GPT's blocks with their norms, activations and residuals fused into fewer kernels."""

from typing import Any

import torch
from torch import Tensor

from tritone.families.xtts.checkpoint.weights import Weights
from tritone.families.xtts.model import gpt
from tritone.nn import cuda
from tritone.nn.add_and_norm import add_and_norm
from tritone.nn.cuda import skinny_linear as skinny
from tritone.nn.layers import Layers

SKINNY_ROWS = 16  # with more, cuBLAS is faster


class FusedGpt(gpt.Gpt):
    """It reads the linear layers' weights itself, so they must be whole and not quantised."""

    def transform(self, hidden: Tensor) -> Tensor:
        blocks: Any = self.h
        few = len(hidden) <= SKINNY_ROWS and cuda.supported(hidden.device, hidden.dtype)
        if few and skinny.fits(blocks[0].mlp.c_fc) and skinny.fits(blocks[0].mlp.c_proj):
            return transform_few(blocks, hidden)
        return transform_many(blocks, hidden)


def transform_few(blocks: Any, x: Tensor) -> Tensor:
    """Five kernels a block, each of which loads its weights while the one before it runs."""
    linear = skinny.skinny_linear
    for block in blocks:
        attended = block.attn.attend(*linear(x, block.attn.c_attn, block.ln_1).chunk(3, -1))
        x = linear(attended, block.attn.c_proj, residual=x)
        x = linear(linear(x, block.mlp.c_fc, block.ln_2, gelu=True), block.mlp.c_proj, residual=x)
    return x


def transform_many(blocks: Any, x: Tensor) -> Tensor:
    y = torch.zeros_like(x)  # the residual stream is x + y, which the next norm adds up
    for block in blocks:
        add_and_norm(x, y, block.ln_1)
        add_and_norm(x, y := block.attn(y), block.ln_2)
        widen = block.mlp.c_fc  # on a GPU, cuBLAS applies the tanh form of GELU as it writes the product
        y = block.mlp.c_proj(torch._addmm_activation(widen.bias, y, widen.weight.T, use_gelu=True))
    return x + y


def build(ref: str, layers: Layers) -> tuple[gpt.Gpt, Weights]:
    return gpt.build(ref, layers, FusedGpt if layers.plain_on_gpu else gpt.Gpt)
