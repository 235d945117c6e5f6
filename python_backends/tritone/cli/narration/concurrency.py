"""How many parts are in flight: enough to fill a GPU, and one alone on a machine that is slow."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from tritone_client.errors import Cancelled

MAX_IN_FLIGHT = 64  # about 300 segments
# Parts in flight share the server, so the time that one takes is also what an interruption would lose.
_QUICK_SECONDS, _SLOW_SECONDS = 10, 30
_GPU_CHARACTERS_PER_SECOND, _GPU_STEP = 300, 8  # 20 times real time; such a part makes room for 8 more


class AdaptiveLimit:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.limit = 1
        self._clock, self._changed = clock, threading.Condition()
        self._started, self._running, self._stopped = 0, 0, False

    @contextlib.contextmanager
    def slot(self, number: int, characters: int = 0) -> Iterator[None]:
        """Slots are granted in order of `number`, from 0. None is granted after a failure."""
        with self._changed:
            self._changed.wait_for(lambda: self._stopped or (number == self._started and self._has_room()))
            if self._stopped:
                raise Cancelled("the narration has stopped")
            self._started += 1
            self._running += 1
            self._changed.notify_all()
        began = self._clock()
        try:
            yield
        except BaseException:
            self.stop()
            raise
        seconds = self._clock() - began
        with self._changed:
            self._running -= 1
            change = (seconds < _QUICK_SECONDS) - (seconds > _SLOW_SECONDS)
            if change > 0 and characters > _GPU_CHARACTERS_PER_SECOND * seconds:
                change = _GPU_STEP
            self.limit = min(max(self.limit + change, 1), MAX_IN_FLIGHT)
            self._changed.notify_all()

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()

    def _has_room(self) -> bool:
        return self._running < self.limit
