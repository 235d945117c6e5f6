"""A worker's record of one sequence."""

import numpy as np

from tritone.core.tensors import Array
from tritone.engine import sampler
from tritone.engine.types import MAX_STOPS, GroupJob, State

# The columns of a sequence's sampling parameters at each step. Its random draws fill the rest.
TEXT, CODES = slice(0, sampler.SETTINGS), slice(sampler.SETTINGS, 2 * sampler.SETTINGS)
STOPS = slice(CODES.stop, CODES.stop + MAX_STOPS)
STOP_BIAS, DRAWS = STOPS.stop, STOPS.stop + 1


class Sequence:
    def __init__(self, job: GroupJob, vocab: int, code_draws: int) -> None:
        self.rows = np.empty((len(job.rows) + job.max_tokens, job.rows.shape[1]), np.int32)
        self.rows[: len(job.rows)] = job.rows
        self.known, self.computed = len(job.rows), 0  # the rows so far, and those in the KV cache
        self.blocks: Array = np.zeros(0, np.int32)
        self._may_stop_at = len(job.rows) + job.text.min_tokens
        self._stops = job.stops
        self._random = np.random.default_rng(job.seed)
        self._sampling = np.zeros(DRAWS + 1 + code_draws, np.float32)
        self._sampling[TEXT] = sampler.settings_row(job.text, vocab)
        self._sampling[CODES] = sampler.settings_row(job.codes, 2**24)
        self._sampling[STOPS] = np.resize(job.stops, MAX_STOPS)

    def restart(self) -> None:
        self.computed, self.blocks = 0, self.blocks[:0]

    def add_blocks(self, blocks: list[int]) -> None:
        self.blocks = np.append(self.blocks, blocks)

    def advance(self, count: int) -> Array:
        """The next rows to compute."""
        self.computed += count
        return self.rows[self.computed - count : self.computed]

    def next_sampling(self) -> Array:
        """Call this once for each new position."""
        self._sampling[STOP_BIAS] = -np.inf if self.known < self._may_stop_at else 0
        self._random.random(dtype=np.float32, out=self._sampling[DRAWS:])
        return self._sampling

    def append(self, row: Array) -> State:
        """The token is -1 after an overflow."""
        self.rows[self.known] = row
        self.known += 1
        if row[0] < 0:
            return State.FAILED
        if row[0] in self._stops:
            return State.STOPPED
        return State.CAPPED if self.known == len(self.rows) else State.RUNNING
