"""A pass that is queued on the device, and its tokens as they come back."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from torch import Tensor

from tritone.engine.runners.pass_queue import QueuedPass
from tritone.engine.runners.tokens.sequences import Sequence
from tritone.engine.types import Progress, State


class Attended(NamedTuple):
    """The attention to the text, for those of a pass's sequences that name the same heads."""

    sequences: list[Sequence]
    weights: Tensor  # [sequences, steps, the positions from `first`]
    first: int


@dataclass
class Pass(QueuedPass):
    sequences: list[Sequence]
    counts: list[int]  # of each one's tokens, unless it stops sooner
    tokens: Tensor  # [sequences, steps]
    latents: Tensor  # [sequences, steps, width]
    attended: list[Attended]

    def progress(self, stop_token: int) -> dict[str, Progress]:
        # Copies, so that no result that waits for its caller holds pinned memory.
        progress, tokens, latents = {}, self.tokens.numpy().astype(np.int32), self.latents.numpy().copy()
        stops = tokens == stop_token
        counts = np.where(stops.any(1), np.minimum(stops.argmax(1) + 1, self.counts), self.counts)
        # An overflow reaches every later number.
        finite = np.isfinite(latents[np.arange(len(counts)), counts - 1, 0])
        each = zip(self.sequences, counts.tolist(), tokens, latents, finite.tolist(), strict=True)
        for sequence, count, own_tokens, own_latents, is_finite in each:
            sequence.tokens += own_tokens[:count].tolist()
            state = State.RUNNING
            if not is_finite:
                state = State.FAILED
            elif sequence.tokens[-1] == stop_token:
                state = State.STOPPED
            elif len(sequence.tokens) - len(sequence.job.prompt) == sequence.job.max_tokens:
                state = State.CAPPED
            progress[sequence.name] = Progress(own_tokens[:count], own_latents[:count], state)
        for sequences, weights, first in self.attended:
            for sequence, own in zip(sequences, weights.numpy().copy(), strict=True):
                job, part = sequence.job, progress[sequence.name]
                text = own[: len(part.tokens), len(job.prefix) - first : len(job.prompt) - 1 - first]
                progress[sequence.name] = part._replace(attention=text)
        return progress
