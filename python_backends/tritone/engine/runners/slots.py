"""A worker's slots for the sequences that vLLM's scheduler has, and their block tables."""

from abc import ABC, abstractmethod
from typing import Generic, Protocol, TypeVar

import numpy as np
from vllm.v1.core.sched.output import NewRequestData, SchedulerOutput


class Slotted(Protocol):
    slot: int  # 0 while it is preempted
    blocks: int


Sequence = TypeVar("Sequence", bound=Slotted)


class Slots(ABC, Generic[Sequence]):
    """Arrays with one slot for each running sequence, so that a batch is gathered with no loop over it.

    A row of zeros is harmless padding: no sequence has slot 0, and vLLM gives block 0 to none.
    """

    def __init__(self, slots: int, columns: int, max_blocks: int) -> None:
        """Each of `rows` has `columns` that describe the next position to feed, and then its block ids."""
        self.rows = np.zeros((1 + slots, columns + max_blocks), np.int32)
        self.known = np.zeros(1 + slots, np.int32)  # the prompt, and the tokens made or on their way
        self.by_name: dict[str, Sequence] = {}
        self._columns, self._free = columns, list(range(1, 1 + slots))

    def update(self, step: SchedulerOutput) -> list[Sequence]:
        """Returns those that start, or start again."""
        for name in step.finished_req_ids | (step.preempted_req_ids or set()):
            if (sequence := self.by_name.get(name)) and sequence.slot:
                self._free.append(sequence.slot)
                sequence.slot = 0
            if name in step.finished_req_ids:
                self.by_name.pop(name, None)
        running = step.scheduled_cached_reqs
        for name, blocks in zip(running.req_ids, running.new_block_ids, strict=True):
            if blocks is not None:
                self._append_blocks(self.by_name[name], blocks[0])
        return [self._start(request) for request in step.scheduled_new_reqs]

    @abstractmethod
    def _start(self, request: NewRequestData) -> Sequence:
        """A preempted sequence comes back this way too. By then, all its tokens have been collected."""

    def _append_blocks(self, sequence: Sequence, blocks: list[int]) -> None:
        start = self._columns + sequence.blocks
        self.rows[sequence.slot, start : start + len(blocks)] = blocks
        sequence.blocks += len(blocks)
