"""The talker's fused paths against plain PyTorch. Those in CUDA C++ are only compiled, without Hopper."""

import os
import subprocess
import sys

import pytest
import torch

from support import DEVICE, ROOT, relative_error
from tritone.engine.fused import FusedLayers
from tritone.engine.kernels import normed_attention
from tritone.nn import cuda, rotary
from tritone.nn.cuda import skinny_linear
from tritone.nn.cuda.qwen import FusedQwen, most_rows
from tritone.nn.heads import Heads, Stack
from tritone.nn.layers import Layers
from tritone.nn.qwen import Qwen

HEADS, FULL_HEADS = Heads(4, 2, 32, 100.0, 5), Heads(16, 8, 128, 1e6, 16)
STACKS = [Stack(2, width, FULL_HEADS, 3 * width, 1e-6, qkv_bias=False) for width in (1024, 2048)]


def random_inputs():
    torch.manual_seed(0)
    norm = rotary.QkNorm(HEADS.size, 1e-6).requires_grad_(False)
    norm.weight += torch.randn(2 * HEADS.size) / 3
    return 3 * torch.randn(2, HEADS.positions, 8 * HEADS.size, device=DEVICE), norm.to(DEVICE)


def test_heads_are_normed_and_rotated_in_place_and_the_first_queries_kept():
    ((qkv, _), norm), positions = random_inputs(), torch.tensor([3, 0, 4, 1, 1], device=DEVICE)
    expected = rotary.rotated(qkv.clone(), HEADS, positions, norm)
    kept = torch.zeros(4, HEADS.queries, HEADS.size, device=DEVICE)
    normed_attention.norm_and_rotate(qkv, HEADS, positions, norm, kept[:3])
    torch.testing.assert_close(rotary.split(qkv, HEADS), expected)
    assert torch.equal(kept[:3], rotary.split(qkv, HEADS)[0][:3]) and not kept[3].any()


def test_steps_equal_causal_attention():
    qkv, norm = random_inputs()
    cache = torch.full((2, HEADS.positions, 2 * HEADS.keys * HEADS.size), torch.nan, device=DEVICE)
    steps = [
        normed_attention.attend_step(rows.contiguous(), HEADS, cache, at, norm)
        for at, rows in enumerate(qkv.unbind(1))
    ]
    expected = rotary.RotaryAttention(HEADS, qk_norm=norm)(qkv)
    torch.testing.assert_close(torch.stack(steps, 1), expected, atol=1e-5, rtol=1e-4)


def stepwise(qwen, stack, layers):
    return qwen(stack, layers, lambda _: layers.stepwise_attention(FULL_HEADS, rotary.QkNorm(128, 1e-6)))


@pytest.mark.parametrize(("stack", "rows"), [(STACKS[0], 16), (STACKS[1], 8)])
def test_the_published_sizes_are_fused_with_no_spills(stack, rows):
    with torch.device("meta"):
        block = stepwise(Qwen, stack, Layers()).layers[0]
    assert most_rows(block) == rows
    for linear in (block.qkv_proj, block.o_proj, block.gate_up_proj, block.down_proj):
        gate = linear is block.gate_up_proj
        norm = gate or linear is block.qkv_proj
        constants = skinny_linear.constants(*linear.weight.shape, norm, False, not norm, False, norm, gate)
        assert " 0 bytes spill stores" in cuda.build(skinny_linear.SOURCE, torch.bfloat16, constants, True)[1]


@pytest.mark.skipif(not cuda.supported(DEVICE, torch.bfloat16), reason="it needs a Hopper GPU")
@pytest.mark.parametrize("stack", STACKS)
@pytest.mark.parametrize("rows", [1, 4, 7, 13, 200])
@torch.inference_mode()
def test_the_fused_stack_equals_the_plain_one(stack, rows):
    torch.manual_seed(0)
    with DEVICE:
        plain, fused = stepwise(Qwen, stack, Layers()), stepwise(FusedQwen, stack, FusedLayers()).bfloat16()
    for name, weight in fused.named_parameters():
        weight *= 1 + torch.randn_like(weight) / 4 if "norm" in name else 2  # so that every part matters
    plain.load_state_dict(fused.state_dict())
    for at in [(0, 1), (2,), (3,)]:
        x = (1 + torch.randn(len(at) * rows, stack.width, device=DEVICE)).bfloat16()
        expected = plain(x.float(), *at)
        assert relative_error(fused(x, *at).float().cpu().numpy(), expected.cpu().numpy()) < 0.1


@pytest.mark.long
@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_the_triton_kernels_compile_for_hopper_with_no_spills(dtype):
    variables = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    command = [sys.executable, ROOT / "tests/support/compile_qwen3_talker.py", dtype]
    lines = subprocess.check_output(command, env=variables, text=True).splitlines()
    assert {line.split()[0] for line in lines} == {
        "_norm_and_rotate",
        "_step",
        "_store",
        "_attend",
        "_sample",
    }
    assert [line for line in lines if " stack=0 " not in line] == []
