"""`gumbel.sample_in_torch` as one GPU kernel, with no sort.

Top-k and top-p keep a prefix of the ranking. So the kernel takes the best score of all tokens, and while
the filters drop that token, the best of those that rank above it. That is seldom more than one round.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor


@triton.jit
def _load(logits: tl.tensor, at: tl.tensor, vocab: tl.constexpr) -> tl.tensor:
    return tl.load(logits + at, at < vocab, other=-float("inf")).to(tl.float32)


@triton.jit
def _ranks_above(x: tl.tensor, at: tl.tensor, logit: tl.tensor, token: tl.tensor) -> tl.tensor:
    return (x > logit) | ((x == logit) & (at < token))


@triton.jit
def _first_best(values: tl.tensor, tokens: tl.tensor, vocab: tl.constexpr) -> tl.tensor:
    return tl.min(tl.where(values == tl.max(values), tokens, vocab - 1))


@triton.jit
def _argmax(logits: tl.tensor, vocab: tl.constexpr, tile: tl.constexpr) -> tl.tensor:
    best, tokens = tl.full([tile], -float("inf"), tl.float32), tl.zeros([tile], tl.int32)
    for start in range(0, vocab, tile):
        at = start + tl.arange(0, tile)
        x = _load(logits, at, vocab)
        tokens, best = tl.where(x > best, at, tokens), tl.where(x > best, x, best)
    return _first_best(best, tokens, vocab)


@triton.jit
def _count_and_mass(
    logits: tl.tensor,
    logit: tl.tensor,
    token: tl.tensor,
    top: tl.tensor,
    scale: tl.tensor,
    vocab: tl.constexpr,
    tile: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor]:
    """Of the tokens that rank above this one. The mass is relative to the top token's."""
    count, mass = tl.zeros([tile], tl.int32), tl.zeros([tile], tl.float32)
    for start in range(0, vocab, tile):
        at = start + tl.arange(0, tile)
        x = _load(logits, at, vocab)
        above = _ranks_above(x, at, logit, token)
        count += above.to(tl.int32)
        mass += tl.where(above, tl.exp((x - top) * scale), 0.0)
    return tl.sum(count), tl.sum(mass)


@triton.jit
def _top_k_mass(
    logits: tl.tensor,
    top_k: tl.tensor,
    top: tl.tensor,
    scale: tl.tensor,
    vocab: tl.constexpr,
    tile: tl.constexpr,
) -> tl.tensor:
    """Bisects for the k-th logit, over integers that are in the order of the floats."""
    low = tl.full([], -0x7F800001, tl.int64)  # -inf
    high = tl.full([], 0x7F800000, tl.int64)  # +inf
    floor = tl.full([], -float("inf"), tl.float32)
    count, mass = _count_and_mass(logits, floor, vocab, top, scale, vocab, tile)
    while (count > top_k) & (high - low > 1):
        middle = (low + high) >> 1
        logit = tl.where(middle < 0, middle ^ 0x7FFFFFFF, middle).to(tl.int32).to(tl.float32, bitcast=True)
        its_count, its_mass = _count_and_mass(logits, logit, vocab, top, scale, vocab, tile)
        if its_count >= top_k:
            low, floor, count, mass = middle, logit, its_count, its_mass
        else:
            high = middle
    return mass - tl.maximum(count - top_k, 0) * tl.exp((floor - top) * scale)  # less the ties past k


@triton.jit(do_not_specialize_on_alignment=["settings", "draws"])
def _sample(
    logits: tl.tensor,
    settings: tl.tensor,
    draws: tl.tensor,
    noise: tl.tensor,
    output: tl.tensor,
    settings_stride: tl.constexpr,
    draws_stride: tl.constexpr,
    noise_starts: tl.constexpr,
    vocab: tl.constexpr,
    tile: tl.constexpr,
) -> None:
    row = tl.program_id(0).to(tl.int64)
    logits += row * vocab
    settings += row * settings_stride
    scale, top_k, top_p = 1 / tl.load(settings), tl.load(settings + 1).to(tl.int32), tl.load(settings + 2)
    noise += (tl.load(draws + row * draws_stride) * noise_starts).to(tl.int32)
    first = _argmax(logits, vocab, tile)
    token, top = first, tl.load(logits + first).to(tl.float32)
    searching = (top_k > 1) & (top_p > 0)
    most_mass = tl.full([], float("inf"), tl.float32)
    if searching & (top_p < 1):
        most_mass = top_p * _top_k_mass(logits, top_k, top, scale, vocab, tile)
    # The last token that was dropped. A NaN fails every comparison, so it ends the search at a valid token.
    dropped, dropped_logit = tl.zeros([], tl.int32), tl.full([], -float("inf"), tl.float32)
    while searching:
        best, tokens = tl.zeros([tile], tl.float32), tl.zeros([tile], tl.int32) + first
        for start in range(0, vocab, tile):
            at = start + tl.arange(0, tile)
            x = _load(logits, at, vocab)
            score = tl.exp((x - top) * scale) / tl.load(noise + at, at < vocab, other=1.0)
            better = _ranks_above(x, at, dropped_logit, dropped) & (score > best)
            tokens, best = tl.where(better, at, tokens), tl.where(better, score, best)
        token = _first_best(best, tokens, vocab)
        searching = (token != first) & ((top_k < vocab) | (top_p < 1))
        if searching:
            dropped, dropped_logit = token, tl.load(logits + token).to(tl.float32)
            count, mass = _count_and_mass(logits, dropped_logit, dropped, top, scale, vocab, tile)
            searching = (count >= top_k) | (mass >= most_mass)
    tl.store(output + row, token)


def sample_on_gpu(logits: Tensor, settings: Tensor, draws: Tensor, noise: Tensor) -> Tensor:
    assert logits.is_contiguous() and settings.stride(1) == 1
    rows, vocab = logits.shape
    output = logits.new_empty(rows, dtype=torch.int64)
    tile, warps = (8192, 16) if vocab > 8192 else (2048, 8) if vocab >= 2048 else (512, 2)
    strides = settings.stride(0), draws.stride(0)
    _sample[(rows,)](
        logits, settings, draws, noise, output, *strides, len(noise) - vocab, vocab, tile, num_warps=warps
    )
    return output
