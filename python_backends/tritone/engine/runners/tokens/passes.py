"""Passes that are queued on the device, and their results as they come back."""

import time
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from torch import Tensor

from tritone.engine.runners.tokens.sequences import Sequence
from tritone.engine.types import Progress, Report, State
from tritone.nn.transfers import Mark

# A GPU runs one process at a time, for milliseconds on end. So the engine waits this long after the tokens
# of a first chunk, while the vocoder has the GPU. The listener then has far more audio than that in hand.
_YIELD_SECONDS = 0.005


class Attended(NamedTuple):
    """The attention to the text, for those of a pass's sequences that name the same heads."""

    sequences: list[Sequence]
    weights: Tensor  # [sequences, steps, the positions from `first`]
    first: int


@dataclass
class Pass:
    """Some decode steps of one batch. Its tensors are on the host once `done` has passed."""

    sequences: list[Sequence]
    counts: list[int]  # of each one's tokens, unless it stops sooner
    tokens: Tensor  # [sequences, steps]
    latents: Tensor  # [sequences, steps, width]
    attended: list[Attended]
    done: Mark
    nearly_done: Mark | None  # when to queue the next step, if not after this one has ended
    yields: bool  # whether to leave the GPU to the vocoder for a moment afterwards


class Passes:
    def __init__(self, stop_token: int) -> None:
        self._stop_token = stop_token
        self.queue: deque[Pass] = deque()
        self._resume_at = 0.0

    def collect(self) -> Report:
        if not self.queue:
            if (rest := self._resume_at - time.monotonic()) > 0:
                time.sleep(rest)
            return Report({})
        oldest = self.queue[0]
        if oldest.nearly_done and len(self.queue) == 1:
            oldest.nearly_done.wait()
            oldest.nearly_done = None
            return Report({})
        self.queue.popleft().done.wait()
        self._resume_at = time.monotonic() + _YIELD_SECONDS * oldest.yields
        return Report(self._progress(oldest), wants_work=not (self.queue or oldest.yields))

    def _progress(self, done: Pass) -> dict[str, Progress]:
        # Copies, so that no result that waits for its caller holds pinned memory.
        progress, tokens, latents = {}, done.tokens.numpy().astype(np.int32), done.latents.numpy().copy()
        stops = tokens == self._stop_token
        counts = np.where(stops.any(1), np.minimum(stops.argmax(1) + 1, done.counts), done.counts)
        # An overflow reaches every later number.
        finite = np.isfinite(latents[np.arange(len(counts)), counts - 1, 0])
        each = zip(done.sequences, counts.tolist(), tokens, latents, finite.tolist(), strict=True)
        for sequence, count, own_tokens, own_latents, is_finite in each:
            sequence.tokens += own_tokens[:count].tolist()
            state = State.RUNNING
            if not is_finite:
                state = State.FAILED
            elif sequence.tokens[-1] == self._stop_token:
                state = State.STOPPED
            elif len(sequence.tokens) - len(sequence.job.prompt) == sequence.job.max_tokens:
                state = State.CAPPED
            progress[sequence.name] = Progress(own_tokens[:count], own_latents[:count], state)
        for sequences, weights, first in done.attended:
            for sequence, own in zip(sequences, weights.numpy().copy(), strict=True):
                job, part = sequence.job, progress[sequence.name]
                text = own[: len(part.tokens), len(job.prefix) - first : len(job.prompt) - 1 - first]
                progress[sequence.name] = part._replace(attention=text)
        return progress
