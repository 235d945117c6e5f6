"""The fast paths against plain PyTorch. Without a GPU, its kernels run in Triton's interpreter."""

import pytest
import torch

from support import DEVICE, snr
from tritone.engine.attention import attend_grouped, attend_in_torch, store_in_torch
from tritone.engine.kernels import absorbed_attention, packed_attention, shared_attention
from tritone.engine.kernels.attention import RowMetadata, attend_on_gpu
from tritone.engine.kernels.linear_gelu import linear_gelu
from tritone.engine.kernels.norm import FusedNormOfSum
from tritone.engine.runners.beams.attention import absorbed_in_torch
from tritone.engine.runners.beams.attention import attend_in_torch as beams_in_torch
from tritone.families.xtts.frames import SAMPLES_PER_FRAME
from tritone.families.xtts.kernels import convolution as vocoder_kernel
from tritone.families.xtts.kernels.vocoder_cpu import RowConv, in_rows
from tritone.families.xtts.kernels.vocoder_gpu import GAP, PackedVocoder
from tritone.families.xtts.model.vocoder import Vocoder
from tritone.nn.layers import NormOfSum, WholeAttention, attend_whole

HEADS, SIZE, BLOCK = 2, 64, 16


@pytest.mark.parametrize(("attend", "few"), [(attend_in_torch, 0), (attend_on_gpu, 0), (attend_on_gpu, 128)])
def test_paged_attention_equals_causal_attention(attend, few, monkeypatch):
    monkeypatch.setattr("tritone.engine.kernels.attention.FEW_PROGRAMS", few)
    monkeypatch.setattr("tritone.engine.kernels.attention._FEW_NUMBERS", 64 * SIZE)  # for several tiles
    torch.manual_seed(0)
    lengths = [1, 17, 140]
    sequences = [torch.randn(length, 3 * HEADS * SIZE, device=DEVICE) for length in lengths]
    tables = (torch.randperm(27, device=DEVICE) + 1).int().view(3, 9)
    cache = torch.full((28, HEADS, BLOCK, 2 * SIZE), torch.nan, device=DEVICE)

    def run(parts, decoding):
        rows = torch.cat([sequence[part] for sequence, part in zip(sequences, parts, strict=True)])
        positions = torch.tensor([position for part in parts for position in part], device=DEVICE).int()
        blocks = tables.repeat_interleave(torch.tensor([len(part) for part in parts], device=DEVICE), 0)
        output = torch.full((len(rows), HEADS, SIZE), torch.nan, device=DEVICE)
        attend(
            *rows.view(-1, 3, HEADS, SIZE).unbind(1), cache, RowMetadata(positions, blocks, decoding), output
        )
        whole = [WholeAttention(HEADS)(*sequence.chunk(3, -1)) for sequence in sequences]
        expected = torch.cat([attended[part] for attended, part in zip(whole, parts, strict=True)])
        torch.testing.assert_close(output.flatten(1), expected, atol=1e-5, rtol=1e-4)

    run([[], [*range(5)], [*range(100)]], decoding=False)
    run([[], [*range(5, 16)], [*range(100, 138)]], decoding=False)
    run([[], [], [138]], decoding=True)
    run([[0], [16], [139]], decoding=True)


@pytest.mark.parametrize(("width", "size"), [(1, 64), (4, 64), (8, 12)])
@pytest.mark.parametrize(
    ("store", "attend"),
    [(store_in_torch, beams_in_torch), (shared_attention.store, shared_attention.attend)],
    ids=["torch", "GPU"],
)
def test_beams_attend_to_their_source_and_to_their_own_past(store, attend, width, size):
    torch.manual_seed(0)
    sources, steps = (torch.tensor(x, device=DEVICE).int() for x in ([70, 3, 16], [19, 1, 0]))
    tables = (torch.randperm(45, device=DEVICE) + 1).int().view(3, 15)
    cache = torch.full((46, HEADS, BLOCK, 2 * size), torch.nan, device=DEVICE)
    keys, values = torch.randn(2, 3, 15 * BLOCK, HEADS * size, device=DEVICE)
    for search, count in enumerate((sources + steps * width).tolist()):
        at = torch.arange(count, device=DEVICE)
        entries = tables[search, at // BLOCK] * BLOCK + at % BLOCK
        store(keys[search, :count], values[search, :count], cache, entries)
    indirection = torch.randint(width, (3, width, 32), device=DEVICE, dtype=torch.int8)
    query = torch.randn(3 * width, 3 * HEADS * size, device=DEVICE).chunk(3, -1)[0]
    across = attend(query, cache, tables, sources, None)
    own = attend(query, cache, tables, steps * width, (sources, indirection))
    for row in range(2 * width):
        search, beam = divmod(row, width)
        past = torch.arange(steps[search], device=DEVICE) * width + indirection[search, beam, : steps[search]]
        for actual, at in ((across, slice(sources[search])), (own, sources[search] + past)):
            expected = attend_whole(query[row, None], keys[search, at], values[search, at], HEADS)[0]
            torch.testing.assert_close(actual[row], expected, atol=1e-5, rtol=1e-4)
    assert not own[2 * width :].any()


@pytest.mark.parametrize(
    ("attend", "programs"),
    [(absorbed_in_torch, 1), *((absorbed_attention.attend, n) for n in (1, 4, 12, 30))],
)
def test_absorbed_attention_equals_attention_to_keys_and_values(attend, programs):
    torch.manual_seed(0)
    slots, lengths = [3, 0, 4, 1, 2, 0], [0, 150, 1, 0, 32, 0]
    states = torch.full((5, 160, 72), torch.nan, device=DEVICE)
    for slot, length in zip(slots, lengths, strict=True):
        states[slot, :length].normal_()
    key, value = (torch.nn.Linear(72, 72, device=DEVICE).requires_grad_(False) for _ in range(2))
    query = 4 * torch.randn(6, 72, device=DEVICE)
    given = (torch.tensor(x, device=DEVICE).int() for x in (slots, lengths))
    sources = absorbed_attention.Sources.plan(states, *given, absorbed_attention.Tiling(16, 4, 3, programs))
    actual = attend(query, key.weight.view(3, 24, 72), value.weight.view(3, 24, 72), value.bias, sources)
    for search in (1, 2, 4):
        rows = states[slots[search], : lengths[search]]
        expected = attend_whole(query[search, None], key(rows), value(rows), 3)[0]
        torch.testing.assert_close(actual[search], expected, atol=1e-5, rtol=1e-4)
    assert actual.isfinite().all()


def test_grouped_heads_read_their_own_key_head():
    torch.manual_seed(0)
    positions = torch.tensor([*range(20), 0, 1], device=DEVICE)
    tables = torch.tensor([[3, 1]] * 20 + [[2, 0]] * 2, device=DEVICE).int()
    given = torch.randn(22, 10, 24, device=DEVICE).split([6, 2, 2], 1)
    caches = torch.full((2, 4, 2, BLOCK, 48), torch.nan, device=DEVICE)
    actual, expected = torch.empty(2, 22, 6, 24, device=DEVICE)
    attend_grouped(*given, caches[0], RowMetadata(positions, tables, False), actual)
    attend_in_torch(*given, caches[1], RowMetadata(positions, tables, False), expected)
    torch.testing.assert_close(actual, expected, atol=1e-5, rtol=1e-4)


def test_packed_sequences_attend_only_to_themselves():
    torch.manual_seed(0)
    lengths, starts = [1, 128, 150], torch.tensor([0, 1, 129, 279], device=DEVICE).int()
    qkv = torch.randn(279, 3 * HEADS * SIZE, device=DEVICE).half()
    actual = packed_attention.attend(*qkv.view(-1, 3, HEADS, SIZE).unbind(1), lengths, starts)
    expected = torch.cat([attend_whole(*rows.chunk(3, -1), HEADS) for rows in qkv.float().split(lengths)])
    torch.testing.assert_close(actual.flatten(1).float(), expected, atol=2e-3, rtol=2e-3)


def test_the_fused_norm_equals_pytorchs():
    torch.manual_seed(0)
    norm, (x, y) = FusedNormOfSum(96, device=DEVICE), torch.randn(2, 3, 96, device=DEVICE) + 2
    for parameter in norm.requires_grad_(False).parameters():
        parameter.normal_()
    torch.testing.assert_close(norm.fused(x, y), NormOfSum.forward(norm, x, y), atol=1e-5, rtol=1e-4)


def test_the_fused_gelu_equals_pytorchs():
    torch.manual_seed(0)
    x, weight, bias = (torch.randn(*shape, device=DEVICE).half() for shape in [(130, 72), (136, 72), (136,)])
    expected = torch.nn.functional.gelu(x.float() @ weight.T.float() / 4 + bias)
    torch.testing.assert_close(linear_gelu(x, weight / 4, bias).float(), expected, atol=1e-5, rtol=1e-3)


def test_packed_windows_equal_separate_ones(checkpoint, monkeypatch):
    if DEVICE.type != "cuda":  # the interpreter's time goes by the number of tiles; four still span the rows
        tiles = vocoder_kernel.tiles
        monkeypatch.setattr(vocoder_kernel, "tiles", lambda *sizes: (512, *tiles(*sizes)[1:]))
    torch.manual_seed(0)
    model = Vocoder.load(checkpoint.weights(Vocoder.PREFIX))
    windows, speakers = [torch.randn(frames, 128) for frames in (2, 1)], torch.randn(2, 512) / 10
    frames = torch.cat([windows[0], torch.zeros(GAP, 128), windows[1]])
    owners = torch.tensor([0] * 2 + [-1] * GAP + [1])
    packed = PackedVocoder(model, DEVICE, torch.float32, capacity=32)
    samples = (
        packed(frames.to(DEVICE), owners.to(DEVICE), speakers.to(DEVICE)).view(-1, SAMPLES_PER_FRAME).cpu()
    )
    for number, window in enumerate(windows):
        expected = model(window.T[None], speakers[number][None])[0]
        assert snr(samples[owners == number].flatten().numpy(), expected.numpy()) > 90


@pytest.mark.parametrize("frames", [1, 3, 20])
@torch.inference_mode()
def test_convolutions_by_rows_equal_pytorchs(frames):
    torch.manual_seed(0)
    model, given = Vocoder(16, 8, 128), (torch.randn(1, 16, frames), torch.randn(1, 8))
    expected = model(*given)
    assert isinstance(in_rows(model).conv_pre, RowConv)
    assert snr(model(*given).numpy(), expected.numpy()) > 90
