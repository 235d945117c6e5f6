"""The passes that are queued on the device, whose results come back in order."""

import time
from abc import ABC, abstractmethod
from collections import deque
from dataclasses import dataclass

from tritone.engine.types import Progress, Report
from tritone.nn.transfers import Mark

# A GPU runs one process at a time, for milliseconds on end. So the engine waits this long after the tokens
# of a first chunk, while the vocoder has the GPU. The listener then has far more audio than that in hand.
_YIELD_SECONDS = 0.005


@dataclass
class QueuedPass(ABC):
    """Some decode steps of one batch. Its tensors are on the host once `done` has passed."""

    done: Mark
    nearly_done: Mark | None  # when to queue the next step, if not after this one has ended
    yields: bool  # whether to leave the GPU to the vocoder for a moment afterwards

    @abstractmethod
    def progress(self, stop_token: int) -> dict[str, Progress]: ...


class PassQueue:
    def __init__(self, stop_token: int, yield_seconds: float = _YIELD_SECONDS) -> None:
        self._stop_token, self._yield_seconds = stop_token, yield_seconds
        self.queue: deque[QueuedPass] = deque()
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
        self._resume_at = time.monotonic() + self._yield_seconds * oldest.yields
        return Report(oldest.progress(self._stop_token), wants_work=not (self.queue or oldest.yields))
