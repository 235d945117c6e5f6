"""Beam search as in `transformers`, with per-request settings and no host sync, for a CUDA graph."""

from dataclasses import dataclass, fields

import torch
from torch import Tensor

from tritone.engine.types import Search, Stopping
from tritone.nn.decoder import VOCAB_GROUP

_MASKED_SCORE = -1e9  # as in transformers


@dataclass
class Beams:
    """The state of some searches, one in each row. A row of zeros is a search that has ended."""

    settings: Tensor  # [searches, the fields of `Search`]
    running: Tensor  # [searches]
    length: Tensor  # [searches]; of each beam
    scores: Tensor  # [searches, beams]; best first
    tokens: Tensor  # [searches, beams, positions]
    indirection: Tensor  # the same; the beam whose KV cache entry holds each of these tokens
    suffix_match: Tensor  # the same; how many tokens before each position match the beam's last, for n-grams
    finished: Tensor  # [searches, beams]; the best scores of sequences that have ended
    best: Tensor  # [searches, positions]; the best of those
    best_length: Tensor  # [searches]

    @classmethod
    def zeros(cls, searches: int, beams: int, positions: int) -> "Beams":
        return cls(
            torch.zeros(searches, len(Search._fields), dtype=torch.float32),
            torch.zeros(searches, dtype=torch.bool),
            torch.zeros(searches, dtype=torch.int32),
            torch.zeros(searches, beams, dtype=torch.float32),
            torch.zeros(searches, beams, positions, dtype=torch.int32),
            torch.zeros(searches, beams, positions, dtype=torch.int8),
            torch.zeros(searches, beams, positions, dtype=torch.int16),
            torch.zeros(searches, beams, dtype=torch.float32),
            torch.zeros(searches, positions, dtype=torch.int32),
            torch.zeros(searches, dtype=torch.int32),
        )

    def tensors(self) -> list[Tensor]:
        return [getattr(self, field.name) for field in fields(self)]

    def first(self, searches: int) -> "Beams":
        return Beams(*(tensor[:searches] for tensor in self.tensors()))

    def narrowed(self, beams: int) -> "Beams":
        wide = self.scores, self.tokens, self.indirection, self.suffix_match, self.finished
        return Beams(*(t[:, :beams] if any(t is each for each in wide) else t for t in self.tensors()))

    def start(self, rows: Tensor, searches: Tensor) -> None:
        """`searches` has the fields of a `Search` in each row."""
        self.settings[rows] = searches
        self.tokens[rows] = searches[:, Search._fields.index("start"), None, None].int()
        self.indirection[rows, :, 0] = torch.arange(
            self.scores.shape[1], device=rows.device, dtype=torch.int8
        )
        for tensor, value in [
            *((self.running, True), (self.length, 1), (self.best_length, 0), (self.suffix_match, 0)),
            *((self.scores, _MASKED_SCORE), (self.scores[:, 0], 0), (self.finished, -torch.inf)),
        ]:
            tensor.index_fill_(0, rows, value)

    def last_tokens(self) -> Tensor:
        last = (self.length - 1).clamp(min=0).long()
        return self.tokens.gather(2, last[:, None, None].expand(-1, self.scores.shape[1], 1))[..., 0]

    def advance(self, logits: Tensor, stop: int) -> None:
        """Add a token to each beam. `logits` [searches, beams, padded vocabulary] may be overwritten."""
        width, device = self.scores.shape[1], logits.device
        given = dict(zip(Search._fields, self.settings.split(1, dim=1), strict=True))
        length, rank = self.length[:, None], torch.arange(2 * width, device=device)
        at = torch.arange(self.tokens.shape[2], device=device)
        last = length + 1 >= given["max_length"]

        # Twice as many candidates as beams, so that enough remain even if every beam ends.
        scores, tokens = _grouped_topk(self._process_logits(logits, given, at, stop), 2 * width)
        forced = torch.where(length == 1, given["forced_first"], -1)
        forced = torch.where(last & (given["forced_last"] >= 0), given["forced_last"], forced)[..., None]
        scores = torch.where(forced >= 0, torch.where(rank == 0, 0, -torch.inf), scores.float())
        tokens = torch.where(forced >= 0, forced.int(), tokens.int())
        parents = torch.zeros_like(tokens[:, 0], dtype=torch.int64)
        if width > 1:
            scores, picks = (scores + self.scores[..., None]).flatten(1).topk(2 * width)
            parents, tokens = picks // (2 * width), tokens.flatten(1).gather(1, picks)
        scores, tokens = scores.flatten(1), tokens.flatten(1)
        ends, overflowed = (tokens == stop) | last, scores.isnan().any(1)

        here = at == length
        per_token = length ** given["length_penalty"]
        final = torch.where(
            ends & (rank < given["beams"]) & self.running[:, None], scores / per_token, -torch.inf
        )
        top, pick = final.max(1, keepdim=True)
        better = top > self.finished[:, :1]
        winner = torch.where(
            here, tokens.gather(1, pick), _gather_beams(self.tokens, parents.gather(1, pick))[:, 0]
        )
        self.best.copy_(torch.where(better, winner, self.best))
        self.best_length.copy_(torch.where(better[:, 0], self.length + 1, self.best_length))
        self.finished.copy_(torch.cat([self.finished, final], 1).topk(width).values)

        scores, picks = (scores + ends * _MASKED_SCORE).topk(width)
        self.scores.copy_(torch.where(rank[:width] < given["beams"], scores, -torch.inf))
        self._extend(parents.gather(1, picks), tokens.gather(1, picks)[..., None], here[:, None])

        worst = self.finished.gather(1, (given["beams"].long() - 1).clamp(min=0))
        longest = (given["stopping"] == Stopping.NEVER) & (given["length_penalty"] > 0)
        best_possible = scores[:, :1] / torch.where(
            longest, (given["max_length"] - 1) ** given["length_penalty"], per_token
        )
        stop_early = ((given["stopping"] == Stopping.EARLY) | (width == 1)) & (worst > -torch.inf)
        self.best_length.masked_fill_(overflowed & self.running, 0)
        self.running &= ((best_possible > worst) & ~stop_early & ~last)[:, 0] & ~overflowed
        self.length += self.running

    def _process_logits(self, logits: Tensor, given: dict[str, Tensor], at: Tensor, stop: int) -> Tensor:
        """Greedy decoding applies the penalty to logits, and beam search to log-probabilities."""
        scores = logits if logits.shape[1] == 1 else logits.log_softmax(-1, dtype=torch.float32)
        tokens, length = self.tokens.long(), self.length[:, None, None]  # the padding holds only used tokens
        penalty, size = given["repetition_penalty"][..., None], given["no_repeat"][..., None]
        used = scores.gather(2, tokens)
        scores.scatter_(2, tokens, torch.where(used < 0, used * penalty, used / penalty).to(scores.dtype))
        repeats = (self.suffix_match >= torch.where(size > 0, size - 1, torch.inf)) & (at < length)
        scores.scatter_(2, torch.where(repeats, tokens, scores.shape[2] - 1), -torch.inf)
        scores[..., stop].masked_fill_(length[..., 0] < given["min_length"], -torch.inf)
        return scores

    def _extend(self, parents: Tensor, tokens: Tensor, here: Tensor) -> None:
        own = torch.arange(parents.shape[1], device=parents.device, dtype=torch.int8)[:, None]
        self.tokens.copy_(torch.where(here, tokens, _gather_beams(self.tokens, parents)))
        self.indirection.copy_(torch.where(here, own, _gather_beams(self.indirection, parents)))
        self.suffix_match[..., 1:] = torch.where(
            self.tokens == tokens, _gather_beams(self.suffix_match, parents) + 1, 0
        )[..., :-1]


def _gather_beams(rows: Tensor, beams: Tensor) -> Tensor:
    return rows if rows.shape[1] == 1 else rows.gather(1, beams[..., None].expand(-1, -1, rows.shape[2]))


def _grouped_topk(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`topk`, in one pass over the vocabulary: the best tokens are in the groups with the best maxima."""
    groups = scores.unflatten(-1, (-1, VOCAB_GROUP))
    chosen = groups.amax(-1).topk(min(count, groups.shape[2])).indices
    values, picks = groups.gather(2, chosen[..., None].expand(-1, -1, -1, VOCAB_GROUP)).flatten(2).topk(count)
    return values, chosen.gather(2, picks // VOCAB_GROUP) * VOCAB_GROUP + picks % VOCAB_GROUP
