"""`sampler.sample` for use inside a GPU kernel, with a vocabulary that fits a program's registers."""

import triton
import triton.language as tl

MAX_VOCAB = 2048


@triton.jit
def choose(
    score: tl.tensor, seen: tl.tensor, settings: tl.tensor, draw: tl.tensor, padded: tl.constexpr
) -> tl.tensor:
    """One row's token. `settings` points to its `sampler.settings_row`."""
    temperature, top_k, top_p = tl.load(settings), tl.load(settings + 1), tl.load(settings + 2)
    penalty, rank = tl.load(settings + 3), tl.arange(0, padded)
    score = tl.where(seen, tl.where(score < 0, score * penalty, score / penalty), score)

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
    drawn = draw * tl.sum(tl.where(rank == last, cumulative, 0.0))
    choice = tl.minimum(tl.sum((cumulative <= drawn).to(tl.int32)), last)
    return padded - 1 - tl.sum(tl.where(rank == choice, keys.to(tl.int32), 0))
