"""The codec's GPU kernels against its plain model. Without a GPU they run in NumPy, and are compiled."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from support import DEVICE, ROOT, snr
from tritone.families.qwen3.checkpoint.codec_config import CodecConfig, DecoderConfig
from tritone.families.qwen3.codec import history
from tritone.families.qwen3.codec.decoder import Decoder
from tritone.families.qwen3.codec.renderer import Renderer
from tritone.families.qwen3.codec.spans import Span
from tritone.families.qwen3.kernels import codec as kernels
from tritone.nn.graphs import Graphed
from tritone.nn.heads import Heads, Stack


def tiny_decoder():
    """With 6 samples a frame, since NumPy is slow to run a kernel."""
    sizes = DecoderConfig(16, 40, Stack(1, 24, Heads(2, 2, 16, 1e4, 6), 32, 1e-5), (2,), 48, (3,))
    decoder = Decoder(CodecConfig(75, 6, 3, 10, None, sizes)).requires_grad_(False)
    generator = torch.Generator().manual_seed(0)
    for name, parameter in decoder.named_parameters():
        parameter.normal_(0, parameter[0].numel() ** -0.5 / 2, generator=generator)
        parameter += name.endswith("usage") * 3
    decoder.decoder[-1].conv.weight /= 4
    decoder.decoder[-1].conv.bias.zero_()
    return decoder


def test_streams_through_the_kernels_equal_one_pass(monkeypatch):
    if DEVICE.type == "cpu":  # rows are padded, as they are for a CUDA graph
        monkeypatch.setattr(Graphed, "padded", lambda self, rows: -(-rows // 4) * 4)
    decoder = tiny_decoder()
    first, second = np.random.default_rng(0).integers(0, 10, (2, 19, 3), np.int32)
    renderer = Renderer(decoder, DEVICE, torch.float32, capacity=24, slots=4, operations=kernels)
    early = renderer([Span(first[:1], 0, 0, 1, True), Span(second[:17], 0, 0, 2, True)])
    late = renderer([Span(second, 17, 0, 2), Span(first, 1, 0, 1)])
    for codes, *chunks in zip((first, second), early, late[::-1], strict=True):
        expected = decoder(torch.from_numpy(codes)).numpy()
        assert np.abs(expected).max() < 1 and snr(np.concatenate(chunks), expected) > 90


@pytest.mark.parametrize(("inputs", "outputs"), [(96, 96), pytest.param(192, 160, marks=pytest.mark.long)])
def test_large_tiles_in_half_precision_equal_the_plain_convolution(inputs, outputs, monkeypatch):
    monkeypatch.setattr(kernels, "_BUSY_TILES", 0)
    torch.manual_seed(0)
    table = torch.tensor([[2, 5, 0, 1], [2, 6, 1, 0], [1, 0, 0, 0]], dtype=torch.int32, device=DEVICE)
    shapes = (150, inputs), (3, 18, inputs), (3, inputs, outputs), (150, outputs), (outputs,), (2, outputs)
    x, past, weight, residual, bias, snake = (torch.randn(shape, device=DEVICE) for shape in shapes)

    def run(operations, dtype):
        conv = history.Convolution((weight / 8).to(dtype), bias, 9, snake)
        results = torch.zeros(2, 150, outputs, dtype=dtype, device=DEVICE)
        operations.convolve(x.to(dtype), past.to(dtype), table, conv, residual.to(dtype), *results)
        return results.float().cpu().numpy()

    assert snr(run(kernels, torch.float16), run(history, torch.float32)) > 55


@pytest.mark.long
def test_the_kernels_compile_for_hopper_with_no_spills():
    variables = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    command = [sys.executable, ROOT / "tests/support/compile_qwen3_codec.py"]
    report = subprocess.run(command, env=variables, check=True, capture_output=True, text=True).stdout
    lines = report.splitlines()
    assert {line.split()[0] for line in lines} == {"_convolve", "_remember", "_attend"}
    assert all("stack=0 " in line for line in lines), report
    assert all("wgmma cp.async" in line for line in lines if line.startswith("_convolve")), report
