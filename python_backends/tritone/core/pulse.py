"""Signs of life, which a model instance keeps in a small file that others read."""

import contextlib
import mmap
import struct
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

_RECORD = struct.Struct("7q")  # the model's name follows
_BEATS, _PROGRESS, _OPEN_DIRECT, _LAST_DIRECT, _LAST_BEAT, _LOADED, _DEVICE = range(7)
_BEAT_SECONDS = 0.5


class Reading(NamedTuple):
    beats: int  # rises for as long as nothing in the instance is stuck
    progress: int  # rises with its work
    open_direct: int  # requests that did not come from one of Tritone's entry models
    last_direct: int  # when the last of those came, by `time.monotonic`; 0 for never
    model: str
    last_beat: int = 0  # by `time.monotonic_ns`, as is the next
    loaded: int = 0
    device: int = 0  # instances on different GPUs can have one name

    @classmethod
    def of(cls, path: Path) -> "Reading":
        data = path.read_bytes()
        numbers = _RECORD.unpack_from(data)
        return cls._make((*numbers[:_LAST_BEAT], data[_RECORD.size :].decode(), *numbers[_LAST_BEAT:]))


class Pulse:
    def __init__(self) -> None:
        self.on_cpu = True  # there, a piece of work can take minutes, and is alive while it computes
        self.ping: Callable[[Callable[[], None]], object] = lambda answer: answer()  # through an event loop
        self._record = memoryview(bytearray(_RECORD.size)).cast("q")
        self._working: dict[object, int] = {}  # each piece of work, and its thread's CPU clock
        self._stopped = threading.Event()

    def start(self, path: Path, model: str, device: int) -> None:
        self._record[_LOADED] = self._record[_LAST_BEAT] = time.monotonic_ns()
        self._record[_DEVICE] = device
        path.write_bytes(bytes(self._record) + model.encode())
        with path.open("r+b") as file:
            self._record = memoryview(mmap.mmap(file.fileno(), _RECORD.size)).cast("q")
        threading.Thread(target=self._beat, name="pulse", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    @contextlib.contextmanager
    def work(self) -> Iterator[None]:
        """The beat stops while this block is stuck."""
        self._working[key := object()] = time.pthread_getcpuclockid(threading.get_ident())
        try:
            yield
        finally:
            del self._working[key]
            self._record[_PROGRESS] += 1

    def count_direct(self, change: int) -> None:
        self._record[_OPEN_DIRECT] += change
        self._record[_LAST_DIRECT] = int(time.monotonic()) + 1

    def _beat(self) -> None:
        answered, before = threading.Event(), dict[object, float]()
        answered.set()
        while not self._stopped.wait(_BEAT_SECONDS):
            now = {
                key: time.clock_gettime(clock) * self.on_cpu for key, clock in self._working.copy().items()
            }
            moved = [now[key] > before[key] for key in now.keys() & before.keys()]
            self._record[_PROGRESS] += any(moved)
            before = now
            if answered.is_set() and all(moved):
                self._record[_BEATS] += 1
                self._record[_LAST_BEAT] = time.monotonic_ns()
                answered.clear()
                self.ping(answered.set)
