"""XTTS's fused paths against its plain PyTorch model. Those in CUDA C++ are only compiled, without Hopper."""

import pytest
import torch
from torch import nn
from torch.nn import functional

from support import DEVICE, relative_error, snr
from tritone.engine.runners.tokens import advance
from tritone.engine.runners.tokens.sequences import BLOCKS, SLOT
from tritone.families.xtts.frames import SAMPLES_PER_FRAME
from tritone.families.xtts.kernels import gpt_gpu, residual_layer
from tritone.families.xtts.kernels.cloner_gpu import GraphedCloner
from tritone.families.xtts.kernels.vocoder_gpu import GAP, PackedVocoder
from tritone.families.xtts.model.cloning import Cloner
from tritone.families.xtts.model.gpt import Block
from tritone.families.xtts.model.vocoder import Vocoder
from tritone.families.xtts.reference import RATE
from tritone.families.xtts.voice import cloning_options
from tritone.nn import cuda
from tritone.nn.add_and_norm import add_and_norm
from tritone.nn.cuda import skinny_linear
from tritone.nn.layers import Layers

HALVES = [torch.float16, torch.bfloat16]
on_hopper = pytest.mark.skipif(not cuda.supported(DEVICE, torch.float16), reason="it needs a Hopper GPU")


@pytest.mark.parametrize(
    ("source", "constants", "dtype"),
    [
        *((residual_layer.SOURCE, residual_layer.constants(n), torch.float16) for n in residual_layer.FORMS),
        (skinny_linear.SOURCE, skinny_linear.constants(4096, 1024, True, True, False), torch.float16),
        (skinny_linear.SOURCE, skinny_linear.constants(1024, 4096, False, False, True), torch.bfloat16),
    ],
)
def test_cuda_kernels_compile_with_no_spills(source, constants, dtype):
    _, report = cuda.build(source, dtype, constants, report=True)
    assert " 0 bytes spill stores" in report and "Performance Loss" not in report


def test_an_empty_report_leaves_pythons_own_bytes_alone(tmp_path):
    (source := tmp_path / "nothing.cu").write_text("")
    assert cuda.build(source, torch.float16, {}, report=False)[1] == "\0"
    assert b" "[0] == 32


def random_blocks(width):
    torch.manual_seed(0)
    blocks = nn.Sequential(*(Block(width, width // 64, Layers(), "") for _ in range(2)))
    for name, parameter in blocks.named_parameters():
        if "ln_" in name:
            parameter.data += torch.randn(width) / 4
    return blocks.to(DEVICE).requires_grad_(False)


@on_hopper
@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize(("rows", "width"), [(1, 1024), (7, 1024), (13, 1024), (3, 256)])
def test_few_rows_equal_the_plain_blocks(rows, width, dtype):
    blocks, x = random_blocks(width).to(dtype), (1 + torch.randn(rows, width, device=DEVICE)).to(dtype)
    actual = gpt_gpu.transform_few(blocks, x)
    expected = blocks.float()(x.float())
    assert relative_error(actual.float().cpu().numpy(), expected.cpu().numpy()) < 8 * torch.finfo(dtype).eps


@pytest.mark.skipif(DEVICE.type != "cuda", reason="only cuBLAS has the tanh form of GELU")
def test_many_rows_equal_the_plain_blocks():
    blocks, x = random_blocks(256), torch.randn(70, 256, device=DEVICE)
    torch.testing.assert_close(gpt_gpu.transform_many(blocks, x.clone()), blocks(x), atol=2e-5, rtol=1e-5)


def test_a_sum_and_its_norm_replace_their_terms():
    norm, (x, y) = random_blocks(192)[0].ln_1, torch.randn(2, 5, 192, device=DEVICE)
    total = x + y
    add_and_norm(x, y, norm)
    torch.testing.assert_close((x, y), (total, norm(total)))


@pytest.mark.parametrize("vocab", [1026 if DEVICE.type == "cuda" else 26])
def test_the_fused_end_of_a_step_equals_the_plain_one(vocab):
    torch.manual_seed(0)
    forms = [(0.75, 10, 0.85, 5), (1, vocab, 1, 1), (1, 1, 1, 2), (2, 3, 0, 0.5), (0.3, vocab, 0.5, 1)]
    settings = torch.tensor(forms * (40 if DEVICE.type == "cuda" else 2))
    count, stop = len(settings), 3
    rows = torch.randint(1, 4, (count, BLOCKS + 2), dtype=torch.int32)
    rows[:, SLOT] = torch.randperm(count)
    outputs = torch.zeros(count, 2).long(), torch.zeros(count, 2, 12), torch.zeros(count).long()
    start = rows, torch.cat([settings, torch.rand(count, 2)], 1), torch.tensor([1]), *outputs
    start += (torch.rand(count, vocab) < 0.3,)
    logits = (12 * torch.randn(count, vocab)).round() / 4 + 0  # with many ties
    logits[::2, stop] = 99
    given = logits.to(DEVICE), torch.randn(count, 12, device=DEVICE)
    fused, plain = (advance.Buffers(*(each.to(DEVICE, copy=True) for each in start)) for _ in range(2))
    advance.advance_on_gpu(fused, *given, stop)
    advance.advance_in_torch(plain, *given, stop)
    torch.testing.assert_close(fused._asdict(), plain._asdict(), rtol=0, atol=0)
    assert 0 < (plain.next_tokens == advance.ENDED).sum() < count


@on_hopper
@pytest.mark.parametrize(("dtype", "least"), [(torch.float16, 50), (torch.bfloat16, 32)])
@torch.inference_mode()
def test_the_fused_vocoder_equals_the_plain_one(dtype, least):
    torch.manual_seed(0)
    model, lengths = Vocoder(16, 8, 512), (150, 1, 37)
    windows, speakers = [torch.randn(n, 16) for n in lengths], torch.randn(3, 8)
    frames = torch.cat([functional.pad(window, (0, 0, 0, GAP)) for window in windows])[:-GAP]
    owners = torch.tensor([at for n, length in enumerate(lengths) for at in [n] * length + [-1] * GAP])[:-GAP]
    packed = PackedVocoder(model, DEVICE, dtype, capacity=256)
    samples = packed(*(x.to(DEVICE) for x in (frames, owners, speakers))).view(-1, SAMPLES_PER_FRAME).cpu()
    for number, window in enumerate(windows):
        expected, actual = (
            model(window.T[None], speakers[number][None])[0],
            samples[owners == number].flatten(),
        )
        assert snr((actual - expected.mean()).numpy(), (expected - expected.mean()).numpy()) > least


@on_hopper
@pytest.mark.parametrize("channels", residual_layer.FORMS)
@pytest.mark.parametrize(("taps", "dilation"), [(3, 1), (7, 3), (11, 5)])
@torch.inference_mode()
def test_a_fused_residual_layer_equals_two_convolutions(channels, taps, dilation):
    torch.manual_seed(0)
    convs = [nn.Conv1d(channels, channels, taps, dilation=n) for n in (dilation, 1)]
    owners = torch.tensor([0] * 200 + [-1] * GAP + [1] * 97, dtype=torch.int32, device=DEVICE)
    x, *others = (
        torch.randn(3, 301 * 64, channels, device=DEVICE).half()
        * (owners >= 0).repeat_interleave(64)[:, None]
    )
    fused, plain = (
        residual_layer.ResidualLayer(*convs, DEVICE, dtype) for dtype in (torch.half, torch.float)
    )
    for given in ([], others):
        expected = plain(x.float(), owners, 0.01, [each.float() for each in given])
        torch.testing.assert_close(fused(x, owners, 0.01, given).float(), expected, atol=5e-3, rtol=3e-3)


def test_padding_changes_no_cloned_voice(checkpoint):
    plain, graphed = Cloner(checkpoint, DEVICE), GraphedCloner(checkpoint, DEVICE)
    if DEVICE.type == "cuda":
        graphed.capture()
    generator, options = torch.Generator().manual_seed(0), cloning_options({}, checkpoint.config)
    for seconds in ([4.71], [0.4], [1.013, 3.1]):
        recordings = [torch.randn(int(each * RATE), generator=generator) / 5 for each in seconds]
        for actual, expected in zip(*(c.clone(recordings, options) for c in (graphed, plain)), strict=True):
            assert relative_error(actual, expected) < 1e-4
