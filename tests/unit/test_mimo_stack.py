"""The audio tokenizer's fused stack against the plain one."""

import pytest
import torch

from support import DEVICE
from tritone.families.mimo.kernels.stack_fused import FusedStack
from tritone.families.mimo.model.decoder import Stack


def attend(query, key, value):
    heads_first = (part.transpose(0, 1) for part in (query, key, value))
    return torch.nn.functional.scaled_dot_product_attention(*heads_first).transpose(0, 1)


@pytest.mark.parametrize("cached", [False, True])
@torch.no_grad()
def test_the_fused_stack_equals_the_plain_one(cached):
    torch.manual_seed(0)
    stack = Stack(36, 3, 50, 2, 100.0).to(DEVICE)
    for parameter in stack.parameters():
        parameter.normal_(std=0.4)
    rows, positions = torch.randn(5, 36, device=DEVICE), torch.tensor([0, 1, 2, 7, 8], device=DEVICE)
    expected = stack(rows, positions, [attend] * 2)
    entries, cache = torch.tensor([6, 2, 3, 0, 8], device=DEVICE), torch.zeros(2, 2, 9, 3, 12, device=DEVICE)
    own = entries if cached else slice(None)

    def attend_to_own(query, keys, values):
        return attend(query, keys[own], values[own])

    actual = FusedStack(stack)(rows, positions, attend_to_own, (cache, entries) if cached else None)
    torch.testing.assert_close(actual, expected, atol=1e-5, rtol=1e-4)
    assert cache.flatten(3).any(3).sum(2).flatten().tolist() == [5 * cached] * 4
