"""A worker's host-side record of the sequences that vLLM's scheduler has."""

from dataclasses import dataclass

import numpy as np
from vllm.v1.core.sched.output import NewRequestData

from tritone.core.tensors import Array
from tritone.engine import sampler
from tritone.engine.runners.slots import Slots
from tritone.engine.types import DecoderSpec, Job

# The columns of a row, which describes one token to the model. Block ids fill the rest.
TOKEN, POSITION, ORIGIN, MAY_STOP_AT, LAST, SLOT, BLOCKS = range(7)


@dataclass
class Sequence:
    name: str
    job: Job
    urgent: bool
    tokens: list[int]  # the prompt, and those that have come back from the device
    slot: int = 0  # none while it is preempted
    blocks: int = 0


class Sequences(Slots[Sequence]):
    def __init__(self, spec: DecoderSpec, slots: int, max_length: int, max_blocks: int) -> None:
        super().__init__(slots, BLOCKS, max_blocks)
        self._spec = spec
        self.settings = np.zeros((1 + slots, sampler.SETTINGS), np.float32)
        self.draws = np.zeros((1 + slots, max_length), np.float32)  # by position, so preemption keeps them

    def seen(self, sequences: list[Sequence]) -> Array:
        """For each, the tokens that the repetition penalty covers."""
        seen = np.zeros((len(sequences), self._spec.vocab), bool)
        for row, sequence in zip(seen, sequences, strict=True):
            row[[*self._spec.penalised, *sequence.tokens[len(sequence.job.prompt) :]]] = True
        return seen

    def take_prompt(self, sequence: Sequence, count: int) -> tuple[Array, Array]:
        """The rows of a sequence's next `count` known tokens, and the prompt embeddings among them."""
        own = self.rows[sequence.slot]
        start, rows = own[POSITION], own[None].repeat(count, 0)
        rows[:, TOKEN] = sequence.tokens[start : start + count]
        rows[:, POSITION] += np.arange(count, dtype=np.int32)
        own[POSITION] += count
        return rows, sequence.job.prefix[start : start + count]

    def take_steps(self, group: list[Sequence], most: int, draws: int) -> tuple[Array, Array, list[int]]:
        """For a pass of at most `most` steps: the rows, the settings with `draws` draws, and the steps."""
        slots = np.array([each.slot for each in group])
        rows = self.rows[slots]
        counts = np.minimum(rows[:, LAST] + 1 - rows[:, POSITION], most)
        drawn = self.draws[slots[:, None], rows[:, POSITION, None] + np.arange(draws)]
        self.rows[slots, POSITION] += counts
        self.known[slots] += counts
        return rows, np.concatenate([self.settings[slots], drawn], 1), counts.tolist()

    def _start(self, request: NewRequestData) -> Sequence:
        name, extra = request.req_id, request.sampling_params.extra_args
        job: Job = extra["job"]
        sequence = self.by_name.setdefault(name, Sequence(name, job, extra["urgent"], list(job.prompt)))
        slot, origin, sampling = self._free.pop(), len(job.prompt) - 1, job.sampling
        sequence.slot, sequence.blocks = slot, 0
        last = origin + sampling.max_tokens - 1
        self.rows[slot] = 0
        position, may_stop_at = request.num_computed_tokens, origin + sampling.min_tokens
        self.rows[slot, :BLOCKS] = 0, position, origin, may_stop_at, last, slot
        self.settings[slot] = sampler.settings_row(sampling, self._spec.vocab)
        np.random.default_rng(job.seed).random(dtype=np.float32, out=self.draws[slot, origin : last + 1])
        self.known[slot] = len(sequence.tokens)
        self._append_blocks(sequence, request.block_ids[0])
        return sequence
