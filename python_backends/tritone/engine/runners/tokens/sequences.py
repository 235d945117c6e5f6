"""A worker's host-side record of the sequences that vLLM's scheduler has running."""

import numpy as np
from vllm.v1.core.sched.output import NewRequestData, SchedulerOutput

from tritone.core.tensors import Array
from tritone.engine import sampler
from tritone.engine.types import DecoderSpec, Job

# The columns of a row, which describes one token to the model. Block ids fill the rest.
# A row of zeros is harmless padding: vLLM gives block 0 to no sequence.
TOKEN, POSITION, ORIGIN, MAY_STOP_AT, BLOCKS = range(5)


class Sequences:
    """Arrays with one slot for each sequence, so that a batch is gathered with no loop over it."""

    def __init__(self, spec: DecoderSpec, slots: int, max_length: int, max_blocks: int) -> None:
        self._spec = spec
        self.rows = np.zeros((slots, BLOCKS + max_blocks), np.int32)  # the next token to feed
        self.settings = np.zeros((slots, sampler.SETTINGS), np.float32)
        self.seen = np.zeros((slots, spec.vocab), bool)
        self.draws = np.zeros((slots, max_length), np.float32)  # by position, so preemption keeps them
        self.known = np.zeros(slots, np.int32)  # the prompt's length plus the tokens generated
        self.limit = np.zeros(slots, np.int32)  # what `known` may reach
        self.slot_of: dict[str, int] = {}
        self._block_counts = [0] * slots
        self._prompts: dict[int, tuple[Array, Array]] = {}
        self._free = list(range(slots))

    def update(self, step: SchedulerOutput) -> None:
        for request_id in step.finished_req_ids | (step.preempted_req_ids or set()):
            if (slot := self.slot_of.pop(request_id, None)) is not None:
                del self._prompts[slot]
                self._free.append(slot)
        for request in step.scheduled_new_reqs:
            self._add(request)
        running = step.scheduled_cached_reqs
        for request_id, blocks in zip(running.req_ids, running.new_block_ids, strict=True):
            if blocks is not None:
                self._append_blocks(self.slot_of[request_id], blocks[0])

    def take_prompt(self, slot: int, count: int) -> tuple[Array, Array]:
        """The rows of a sequence's next `count` known tokens, and the prompt embeddings among them."""
        tokens, prefix = self._prompts[slot]
        start = self.rows[slot, POSITION]
        rows = np.tile(self.rows[slot], (count, 1))
        rows[:, TOKEN] = tokens[start : start + count]
        rows[:, POSITION] += np.arange(count, dtype=np.int32)
        self.rows[slot, [TOKEN, POSITION]] = tokens[start + count], start + count
        return rows, prefix[start : start + count]

    def advance(self, slots: Array, tokens: Array) -> None:
        self.rows[slots, TOKEN] = tokens[:, -1]
        self.rows[slots, POSITION] += tokens.shape[1]
        self.known[slots] += tokens.shape[1]
        self.seen[slots[:, None], tokens] = True

    def _add(self, request: NewRequestData) -> None:
        """A preempted sequence comes back this way too, with what it had generated after its prompt."""
        job: Job = request.sampling_params.extra_args["job"]
        slot = self.slot_of[request.req_id] = self._free.pop()
        tokens = np.array(request.prefill_token_ids, np.int32)
        origin = len(job.prompt) - 1
        self._prompts[slot] = tokens, job.prefix
        self.rows[slot] = 0
        self.rows[slot, :BLOCKS] = tokens[0], 0, origin, origin + job.sampling.min_tokens
        self.settings[slot] = sampler.settings_row(job.sampling, self._spec.vocab)
        self.seen[slot] = False
        self.seen[slot, [*self._spec.penalised, *tokens[origin + 1 :]]] = True
        np.random.default_rng(job.seed).random(dtype=np.float32, out=self.draws[slot, origin:])
        self.known[slot] = len(tokens)
        self.limit[slot] = len(job.prompt) + job.sampling.max_tokens
        self._block_counts[slot] = 0
        self._append_blocks(slot, request.block_ids[0])

    def _append_blocks(self, slot: int, blocks: list[int]) -> None:
        start = BLOCKS + self._block_counts[slot]
        self.rows[slot, start : start + len(blocks)] = blocks
        self._block_counts[slot] += len(blocks)
