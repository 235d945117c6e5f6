"""`nn.qwen` for a few rows, with the norms, gates and residuals fused into the linear layers."""

from typing import Any

from torch import Tensor
from torch.nn import functional

from tritone.nn import cuda
from tritone.nn.cuda.skinny_linear import fits, skinny_linear
from tritone.nn.qwen import Qwen

# The kernel reads the weights once for each 8 rows. A second time is cheap only while they stay in L2.
_ROWS, _CACHED_WEIGHTS = 8, 8_000_000


class FusedQwen(Qwen):
    """It reads the linear layers' weights itself, so they must be whole and not quantised."""

    def forward(self, x: Tensor, *at: int) -> Tensor:
        blocks: Any = self.layers
        if not (cuda.supported(x.device, x.dtype) and len(x) <= most_rows(blocks[0])):
            return super().forward(x, *at)
        for block in blocks:
            attended = block.attend(skinny_linear(x, block.qkv_proj, block.input_layernorm), *at)
            x = skinny_linear(attended.contiguous(), block.o_proj, residual=x)
            inner = skinny_linear(x, block.gate_up_proj, block.post_attention_layernorm, gate=True)
            x = skinny_linear(inner, block.down_proj, residual=x)
        norm: Any = self.norm
        return functional.rms_norm(x, x.shape[1:], norm.weight, norm.eps)


def most_rows(block: Any) -> int:
    """With more, cuBLAS is faster."""
    normed = fits(block.qkv_proj, normed=True) and fits(block.gate_up_proj, gate=True)
    if not (normed and fits(block.o_proj) and fits(block.down_proj)):
        return 0
    return 2 * _ROWS if block.gate_up_proj.weight.numel() <= _CACHED_WEIGHTS else _ROWS
