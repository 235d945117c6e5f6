"""A worker's host-side record of its sequences of frames."""

from dataclasses import dataclass

import numpy as np
from vllm.v1.core.sched.output import NewRequestData

from tritone.core.tensors import Array
from tritone.engine import sampler
from tritone.engine.runners.slots import Slots
from tritone.engine.types import DecoderSpec, FrameJob

# The columns of a row, which describes one position. The frame's codes follow, and then the block ids.
# VECTOR is the slot whose vector is added to the embedding, and slot 0's is zero.
POSITION, ORIGIN, MAY_STOP_AT, SLOT, VECTOR, TEXT, CODES = range(7)
# The columns of a sequence's sampling settings: for a frame's first code, and for the others.
FIRST, OTHERS = slice(0, sampler.SETTINGS), slice(sampler.SETTINGS, 2 * sampler.SETTINGS)


@dataclass
class Sequence:
    name: str
    job: FrameJob
    urgent: bool
    codes: list[Array]  # in pieces: the prompt's, and the frames that have come back from the device
    frames: int = 0  # that have come back
    slot: int = 0
    blocks: int = 0

    def all_codes(self) -> Array:
        if len(self.codes) > 1:
            self.codes = [np.concatenate(self.codes)]
        return self.codes[0]


class Sequences(Slots[Sequence]):
    def __init__(
        self, spec: DecoderSpec, codebooks: int, slots: int, max_length: int, max_blocks: int
    ) -> None:
        super().__init__(slots, CODES + codebooks, max_blocks)
        self._vocab = spec.vocab
        self._settings = np.zeros((1 + slots, OTHERS.stop), np.float32)
        self._texts = np.zeros((1 + slots, max_length), np.int32)  # by position
        # By frame, so that neither the batch nor preemption changes them.
        self._draws = np.zeros((1 + slots, max_length, codebooks), np.float32)
        self._max_frames = np.zeros(1 + slots, np.int32)

    def frames(self, slots: Array) -> Array:
        """How many each has, with those that are on their way."""
        return self.known[slots] - self.rows[slots, ORIGIN] - 1

    def take_prompt(self, sequence: Sequence, count: int, columns: int) -> Array:
        """The rows of a sequence's next `count` known positions."""
        own, job = self.rows[sequence.slot], sequence.job
        start, rows = own[POSITION], own[None, :columns].repeat(count, 0)
        rows[:, POSITION] += np.arange(count, dtype=np.int32)
        rows[:, TEXT] = self._texts[sequence.slot, start : start + count]
        rows[:, CODES : self._columns] = sequence.all_codes()[start : start + count]
        if job.vector is not None and start <= job.vector_at < start + count:
            rows[job.vector_at - start, VECTOR] = sequence.slot
        own[POSITION] += count
        return rows

    def plan(self, slots: Array, steps: int) -> tuple[Array, Array, Array]:
        """For the next frames: the settings, each frame's draws, and the text token that goes with it."""
        each, ahead = slots[:, None], np.arange(steps)
        draws = self._draws[each, self.frames(slots)[:, None] + ahead]
        return self._settings[slots], draws, self._texts[each, self.known[each] + ahead]

    def take_steps(self, slots: Array, most: int, columns: int) -> tuple[Array, Array]:
        """For a pass of at most `most` frames: the rows that start it, less their codes, and the frames."""
        rows = self.rows[slots, :columns]
        rows[:, TEXT] = self._texts[slots, rows[:, POSITION]]
        counts = np.minimum(self._max_frames[slots] - self.frames(slots), most)
        self.rows[slots, POSITION] += counts
        self.known[slots] += counts
        return rows, counts

    def _start(self, request: NewRequestData) -> Sequence:
        name, extra = request.req_id, request.sampling_params.extra_args
        job: FrameJob = extra["job"]
        sequence = self.by_name.setdefault(name, Sequence(name, job, extra["urgent"], [job.rows[:, 1:]]))
        slot, prompt, frames = self._free.pop(), len(job.rows), job.max_tokens
        sequence.slot, sequence.blocks = slot, 0
        self.rows[slot] = 0
        self.rows[slot, :VECTOR] = 0, prompt - 1, prompt - 1 + job.sampling.min_tokens, slot
        self.known[slot], self._max_frames[slot] = prompt + sequence.frames, frames
        self._settings[slot, FIRST] = sampler.settings_row(job.sampling, self._vocab)
        self._settings[slot, OTHERS] = sampler.settings_row(job.codes, self._vocab)
        self._texts[slot, :prompt] = job.rows[:, 0]
        self._texts[slot, prompt : prompt + frames] = job.text.take(np.arange(frames), mode="clip")
        np.random.default_rng(job.seed).random(dtype=np.float32, out=self._draws[slot, :frames])
        self._append_blocks(sequence, request.block_ids[0])
        return sequence
