"""A pass that is queued on the device, and its frames as they come back."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from tritone.core.tensors import Array
from tritone.engine.runners.frames.sequences import Sequence
from tritone.engine.runners.frames.watching import Attended
from tritone.engine.runners.pass_queue import QueuedPass
from tritone.engine.types import Progress, State

OVERFLOWED = -1  # in place of a frame's codes


@dataclass
class Pass(QueuedPass):
    sequences: list[Sequence]
    counts: Array  # of each one's frames, unless it stops sooner
    frames: Tensor  # [sequences, steps, codebooks]
    attended: list[Attended]

    def progress(self, stop_token: int) -> dict[str, Progress]:
        frames = self.frames.numpy().copy()  # so that no result that waits for its caller holds pinned memory
        first = frames[:, :, 0]
        ends = ((first == stop_token) | (first == OVERFLOWED)) & (
            np.arange(first.shape[1]) < self.counts[:, None]
        )
        ended = ends.any(1)
        counts, progress = np.where(ended, ends.argmax(1), self.counts), {}
        each = zip(self.sequences, frames, counts.tolist(), self.counts.tolist(), strict=True)
        for sequence, own, count, made in each:
            sequence.codes.append(own[:made])
            sequence.frames += made
            if count < made:
                state = State.STOPPED if own[count, 0] == stop_token else State.FAILED
            else:
                state = State.CAPPED if sequence.frames == sequence.job.max_tokens else State.RUNNING
            progress[sequence.name] = Progress(own[:count], None, state)
        for attended in self.attended:
            for number, sequence in enumerate(attended.sequences):
                part = progress[sequence.name]
                progress[sequence.name] = part._replace(attention=attended.of(number, len(part.tokens)))
        return progress
