"""Which slot holds the state of which stream or voice. It is only a cache: the codes can rebuild a state."""

import time
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass

Key = int | bytes  # a stream's id, or a voice's reference codes


@dataclass
class State:
    slot: int
    codes: bytes = b""  # of the frames that it has seen
    used: float = 0.0


class StateCache:
    """Owns the slots from 1 to `slots`."""

    def __init__(self, slots: int) -> None:
        self.evicted = 0  # streams
        self._free = list(range(slots, 0, -1))
        self._most_voices = max(1, slots // 4)
        self.streams, self.voices = OrderedDict[Key, State](), OrderedDict[Key, State]()  # the oldest first

    def take(self, key: Key) -> State:
        """Its state, or an empty one. Nothing evicts it until it is kept or dropped."""
        return self._group(key).pop(key, None) or State(self._slot())

    def keep(self, key: Key, state: State) -> None:
        self.release([key])  # one batch may hold two spans of a stream
        state.used = time.monotonic()
        self._group(key)[key] = state

    def drop(self, state: State) -> None:
        self._free.append(state.slot)

    def release(self, keys: Iterable[Key]) -> None:
        for key in keys:
            if state := self._group(key).pop(key, None):
                self.drop(state)

    def expire(self, seconds: float) -> None:
        """Forget the streams that have been idle for this long."""
        old = time.monotonic() - seconds
        self.release([key for key, state in self.streams.items() if state.used < old])

    def _group(self, key: Key) -> OrderedDict[Key, State]:
        return self.voices if isinstance(key, bytes) else self.streams

    def _slot(self) -> int:
        if self._free:
            return self._free.pop()
        if len(self.voices) > self._most_voices or not self.streams:
            return self.voices.popitem(last=False)[1].slot
        self.evicted += 1
        return self.streams.popitem(last=False)[1].slot
