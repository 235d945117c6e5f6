"""`sampler.sample` as one GPU kernel, for a vocabulary that fits a program's registers."""

import torch
import triton
import triton.language as tl
from torch import Tensor

MAX_VOCAB = 2048


@triton.jit
def _sample(
    logits: tl.tensor,
    settings: tl.tensor,
    seen: tl.tensor,
    draws: tl.tensor,
    tokens: tl.tensor,
    settings_stride: tl.constexpr,
    draws_stride: tl.constexpr,
    vocab: tl.constexpr,
    padded: tl.constexpr,
) -> None:
    row, rank = tl.program_id(0), tl.arange(0, padded)
    own = settings + row * settings_stride
    temperature, top_k, top_p, penalty = tl.load(own), tl.load(own + 1), tl.load(own + 2), tl.load(own + 3)
    score = tl.load(logits + row * vocab + rank, rank < vocab, other=-float("inf"))
    penalised = tl.where(score < 0, score * penalty, score / penalty)
    score = tl.where(tl.load(seen + row * vocab + rank, rank < vocab, other=0) != 0, penalised, score)

    # One integer key sorts by score and then by token. A negative float's other bits count backwards.
    bits = score.to(tl.int32, bitcast=True)
    keys = (bits ^ (bits >> 31 & 0x7FFFFFFF)).to(tl.int64) << 32 | (padded - 1 - rank)
    keys = tl.sort(keys, descending=True)
    bits = (keys >> 32).to(tl.int32)
    ranked = (bits ^ (bits >> 31 & 0x7FFFFFFF)).to(tl.float32, bitcast=True)

    weights = tl.where(rank < top_k, tl.exp((ranked - tl.max(ranked)) / temperature), 0.0)
    probabilities = weights / tl.sum(weights)
    cumulative = tl.cumsum(probabilities)
    kept = (cumulative - probabilities < top_p) & (probabilities > 0)
    last = tl.maximum(tl.sum(kept.to(tl.int32)) - 1, 0)
    drawn = tl.load(draws + row * draws_stride) * tl.sum(tl.where(rank == last, cumulative, 0.0))
    choice = tl.minimum(tl.sum((cumulative <= drawn).to(tl.int32)), last)
    token = padded - 1 - tl.sum(tl.where(rank == choice, keys.to(tl.int32), 0))
    tl.store(tokens + row, tl.minimum(token, vocab - 1))  # a NaN can sort after the padding


def sample_on_gpu(logits: Tensor, settings: Tensor, seen: Tensor, draws: Tensor) -> Tensor:
    """`logits` and `seen` are contiguous."""
    (rows, vocab), tokens = logits.shape, logits.new_empty(len(logits), dtype=torch.int64)
    sizes = settings.stride(0), draws.stride(0), vocab, triton.next_power_of_2(vocab)
    _sample[(rows,)](logits, settings, seen, draws, tokens, *sizes, num_warps=8)
    return tokens
