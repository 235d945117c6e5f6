"""The end of a decode step: sample each sequence's token, record it, and make it the next step's input."""

from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from tritone.engine import sampler
from tritone.engine.kernels.sampler import choose
from tritone.engine.runners.tokens.sequences import BLOCKS, LAST, MAY_STOP_AT, POSITION, SLOT, TOKEN

ENDED = -1  # in place of a next token


class Buffers(NamedTuple):
    """On the device. Each is contiguous."""

    rows: Tensor  # [batch, columns]
    sampling: Tensor  # [batch, the settings and then a draw for each step]
    step: Tensor  # [1]; of the pass
    tokens: Tensor  # [batch, steps]
    latents: Tensor  # [batch, steps, width]
    next_tokens: Tensor  # [slots]
    seen: Tensor  # [slots, vocabulary]; what the repetition penalty covers


def feed(rows: Tensor, tokens: Tensor) -> None:
    """A sequence that has ended becomes padding, which reads no KV cache."""
    rows[:, TOKEN] = tokens
    rows[:, : BLOCKS + 1].masked_fill_(tokens[:, None] == ENDED, 0)


def advance_in_torch(buffers: Buffers, logits: Tensor, latents: Tensor, stop: int) -> None:
    (count, vocab), step, logits = logits.shape, buffers.step, logits.float()
    rows = buffers.rows[:count]
    logits[:, stop].masked_fill_(rows[:, POSITION] < rows[:, MAY_STOP_AT], -torch.inf)
    settings, draws = buffers.sampling[:count].tensor_split([sampler.SETTINGS], 1)
    slots = rows[:, SLOT].long()
    tokens = sampler.sample(
        logits, settings, buffers.seen.index_select(0, slots), draws.index_select(1, step)
    )

    buffers.tokens[:count].index_copy_(1, step, tokens[:, None])
    buffers.latents[:count].index_copy_(1, step, latents[:, None].to(buffers.latents.dtype))
    buffers.seen.view(-1).index_fill_(0, tokens.add(slots, alpha=vocab), True)
    tokens = tokens.masked_fill((tokens == stop) | (rows[:, POSITION] >= rows[:, LAST]), ENDED)
    buffers.next_tokens.index_copy_(0, slots, tokens)
    rows[:, POSITION].add_(1)
    feed(rows, tokens)
    step.add_(1)


def advance_on_gpu(buffers: Buffers, logits: Tensor, latents: Tensor, stop: int) -> None:
    """The same in one kernel, for a vocabulary of at most `kernels.sampler.MAX_VOCAB`."""
    (count, vocab), (_, steps, width) = logits.shape, buffers.latents.shape
    _advance[(count,)](
        *(logits.contiguous(), latents.contiguous(), *buffers, stop, buffers.rows.stride(0), steps),
        *(vocab, triton.next_power_of_2(vocab), width, triton.next_power_of_2(width)),
        num_warps=8,
    )
    buffers.step.add_(1)


_TOKEN, _POSITION, _MAY_STOP_AT, _LAST, _SLOT, _BLOCKS, _SETTINGS, _ENDED = map(
    tl.constexpr, (TOKEN, POSITION, MAY_STOP_AT, LAST, SLOT, BLOCKS, sampler.SETTINGS, ENDED)
)


@triton.jit
def _advance(
    logits: tl.tensor,
    new_latents: tl.tensor,
    rows: tl.tensor,
    sampling: tl.tensor,
    step: tl.tensor,
    tokens: tl.tensor,
    latents: tl.tensor,
    next_tokens: tl.tensor,
    seen: tl.tensor,
    stop: tl.constexpr,
    columns: tl.constexpr,
    steps: tl.constexpr,
    vocab: tl.constexpr,
    padded_vocab: tl.constexpr,
    width: tl.constexpr,
    padded_width: tl.constexpr,
) -> None:
    number, now, each = tl.program_id(0), tl.load(step), tl.arange(0, padded_vocab)
    row, settings = rows + number * columns, sampling + number * (_SETTINGS + steps)
    position, last, slot = tl.load(row + _POSITION), tl.load(row + _LAST), tl.load(row + _SLOT)
    allowed = (each < vocab) & ((each != stop) | (position >= tl.load(row + _MAY_STOP_AT)))
    scores = tl.load(logits + number * vocab + each, allowed, other=-float("inf")).to(tl.float32)
    repeated = tl.load(seen + slot * vocab + each, each < vocab, other=0) != 0
    token = choose(scores, repeated, settings, tl.load(settings + _SETTINGS + now), padded_vocab)
    token = tl.minimum(token, vocab - 1)  # a NaN can sort after the padding
    tl.debug_barrier()  # every warp has read the row

    channel, at = tl.arange(0, padded_width), number * steps + now
    latent = tl.load(new_latents + number * width + channel, channel < width)
    tl.store(latents + at * width + channel, latent, channel < width)
    tl.store(tokens + at, token)
    tl.store(seen + slot * vocab + token, 1)
    ended = (token == stop) | (position >= last)
    tl.store(next_tokens + slot, tl.where(ended, _ENDED, token))
    column = tl.arange(0, 16)
    fed = tl.where(ended, 0, tl.where(column == _TOKEN, token, position + 1))
    tl.store(row + column, fed, (column == _TOKEN) | (column == _POSITION) | (ended & (column <= _BLOCKS)))
