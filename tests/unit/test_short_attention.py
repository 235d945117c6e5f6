"""The kernels for short sequences against plain PyTorch."""

import pytest
import torch

from support import DEVICE
from tritone.engine.kernels.short_attention import attend_step, attend_whole
from tritone.nn.heads import Heads
from tritone.nn.rotary import RotaryAttention

HEADS = [Heads(32, 32, 16, 100.0, 11), Heads(3, 3, 32, 100.0, 4)]


def sequences(heads):
    torch.manual_seed(0)
    return torch.randn(2, heads.positions, 3 * heads.queries * heads.size, device=DEVICE)


@pytest.mark.parametrize("heads", HEADS)
def test_steps_equal_causal_attention(heads):
    qkv = sequences(heads)
    cache = torch.full((2, heads.positions, 2 * heads.keys * heads.size), torch.nan, device=DEVICE)
    steps = [attend_step(qkv[:, at].contiguous(), heads, cache, at) for at in range(heads.positions)]
    torch.testing.assert_close(torch.stack(steps, 1), RotaryAttention(heads)(qkv), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("heads", HEADS)
def test_whole_sequences_equal_pytorchs(heads, causal):
    qkv = sequences(heads)
    expected = RotaryAttention(heads, causal)(qkv)
    torch.testing.assert_close(attend_whole(qkv, heads, causal), expected, atol=1e-5, rtol=1e-4)
