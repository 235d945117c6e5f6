"""`Beams.advance` for searches of one beam, as one GPU kernel."""

import triton
import triton.language as tl
from torch import Tensor

from tritone.engine.runners.beams.search import Beams
from tritone.engine.types import Search

_SETTINGS = "max_length", "min_length", "no_repeat", "forced_first", "forced_last", "repetition_penalty"


@triton.jit
def _argmax(row: tl.tensor, vocab: tl.constexpr, tile: tl.constexpr) -> tuple[tl.tensor, tl.tensor]:
    """The first of the best tokens, and whether the logits allow a choice: no NaN, and not all banned."""
    lane = tl.arange(0, tile)
    top, top_base = tl.full([tile], -float("inf"), tl.float32), tl.zeros([tile], tl.int32)
    for base in tl.range(0, vocab, tile, num_stages=3):
        score = tl.load(row + base + lane, base + lane < vocab, other=-float("inf")).to(tl.float32)
        top_base = tl.where(score > top, base, top_base)
        top = tl.maximum(top, score, propagate_nan=tl.PropagateNan.ALL)
    best, numbers = tl.max(top), tl.min((top >= -float("inf")).to(tl.int32))
    token = tl.min(tl.where(top == best, top_base + lane, vocab - 1))
    return token, (numbers > 0) & (best > -float("inf"))


@triton.jit
def _advance(
    logits: tl.tensor,
    settings: tl.tensor,
    running: tl.tensor,
    lengths: tl.tensor,
    tokens: tl.tensor,
    suffix_match: tl.tensor,
    best: tl.tensor,
    best_length: tl.tensor,
    max_length_at: tl.constexpr,
    min_length_at: tl.constexpr,
    no_repeat_at: tl.constexpr,
    forced_first_at: tl.constexpr,
    forced_last_at: tl.constexpr,
    penalty_at: tl.constexpr,
    fields: tl.constexpr,
    stop: tl.constexpr,
    vocab: tl.constexpr,
    positions: tl.constexpr,
    padded_positions: tl.constexpr,
    tile: tl.constexpr,
) -> None:
    """Threads share memory that they both read and write, so barriers separate the stages."""
    search = tl.program_id(0)
    if tl.load(running + search):
        row, given = logits + search.to(tl.int64) * vocab, settings + search * fields
        length, at = tl.load(lengths + search), tl.arange(0, padded_positions)
        own, past = search * positions + at, at < length
        used, matched = tl.load(tokens + own, past, other=0), tl.load(suffix_match + own, past, other=0)
        penalty, size = tl.load(given + penalty_at), tl.load(given + no_repeat_at)
        if penalty != 1:
            score = tl.load(row + used, past, other=0.0).to(tl.float32)
            tl.debug_barrier()
            tl.store(row + used, tl.where(score < 0, score * penalty, tl.div_rn(score, penalty)), past)
            tl.debug_barrier()
        tl.store(row + used, -float("inf"), past & (matched >= tl.where(size > 0, size - 1, positions)))
        tl.store(row + stop, -float("inf"), length < tl.load(given + min_length_at))
        tl.debug_barrier()
        token, valid = _argmax(row, vocab, tile)

        last, forced_last = length + 1 >= tl.load(given + max_length_at), tl.load(given + forced_last_at)
        forced = tl.where(length == 1, tl.load(given + forced_first_at), -1.0)
        forced = tl.where(last & (forced_last >= 0), forced_last, forced).to(tl.int32)
        token, valid = tl.where(forced >= 0, forced, token), valid | (forced >= 0)
        ends = (token == stop) | last
        tl.debug_barrier()
        if valid & ~ends:
            tl.store(tokens + search * positions + length, token)
            tl.store(suffix_match + own + 1, tl.where(used == token, matched + 1, 0), past)
            tl.store(lengths + search, length + 1)
        else:
            tl.store(best + own, tl.where(past, used, token), at <= length)
            tl.store(best_length + search, tl.where(valid, length + 1, 0))
            tl.store(running + search, False)


def advance(beams: Beams, logits: Tensor, stop: int) -> None:
    """`logits` [searches, 1, padded vocabulary] is overwritten. One beam needs no scores."""
    (searches, _, vocab), positions = logits.shape, beams.tokens.shape[2]
    state = beams.running, beams.length, beams.tokens, beams.suffix_match, beams.best, beams.best_length
    assert all(tensor.is_contiguous() for tensor in (logits, beams.settings, *state))
    _advance[(searches,)](
        *(logits, beams.settings, *state, *map(Search._fields.index, _SETTINGS), len(Search._fields)),
        *(stop, vocab, positions, triton.next_power_of_2(positions), 4096),
        num_warps=8,
    )
