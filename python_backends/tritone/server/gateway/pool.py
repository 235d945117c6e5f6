"""The worker processes, which are forked as the load grows. Each connection goes to the one with fewest.

Workers that shared the listener would not share its load: the first to wake takes a whole burst of
connections, and keeps them.
"""

import contextlib
import ctypes
import gc
import os
import signal
import socket
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn, Self

from tritone.server.gateway.channel import PoolEnd, WorkerEnd, pair

_PR_SET_PDEATHSIG = 1
_CONNECTIONS = 4  # another worker starts when each has this many
_RETRY_SECONDS = 1  # after the start of a worker that failed


def slots(most: int) -> int:
    """A worker that is finishing its connections keeps its slot, beside the one that replaces it."""
    return 2 * most


@dataclass
class _Process:
    pid: int
    channel: PoolEnd
    started: float
    slot: int


class Pool:
    def __init__(
        self, work: Callable[[WorkerEnd], None], most: int, ended: Callable[[int], object] = lambda slot: None
    ) -> None:
        """`ended` gets the slot of each worker that has ended."""
        self._work, self._most, self._ended = work, most, ended
        self._processes: list[_Process] = []
        self._draining, self._retry_at = False, 0.0

    @property
    def running(self) -> bool:
        return bool(self._processes)

    @property
    def accepting(self) -> list[PoolEnd]:
        return [process.channel for process in self._processes if process.channel.open]

    def update(self) -> None:
        """Read the workers' reports, forget those that have ended, and keep one ready."""
        for process in list(self._processes):
            process.channel.read_reports()
            if not process.channel.open:
                self._reap(process)
        if not self.accepting:
            self._grow()

    def assign(self, connection: socket.socket) -> bool:
        """False if no worker can take it now."""
        if all(channel.connections >= _CONNECTIONS for channel in self.accepting):
            self._grow()
        by_load = sorted(self.accepting, key=lambda channel: channel.connections)
        return any(channel.send(connection) for channel in by_load)

    def drain(self) -> None:
        self._draining = True
        for process in self._processes:
            os.kill(process.pid, signal.SIGTERM)

    def __enter__(self) -> Self:
        self._grow()
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            os.kill(process.pid, signal.SIGKILL)
            os.waitpid(process.pid, 0)
            process.channel.close()

    def _reap(self, process: _Process) -> None:
        ended, status = os.waitpid(process.pid, os.WNOHANG)
        if not ended:
            return
        self._processes.remove(process)
        self._ended(process.slot)
        if code := os.waitstatus_to_exitcode(status):
            how = f"was ended by signal {-code}" if code < 0 else f"exited with status {code}"
            print(f"tritone: a worker of the gateway {how}", file=sys.stderr, flush=True)
            self._retry_at = process.started + _RETRY_SECONDS

    def _grow(self) -> None:
        if self._draining or len(self.accepting) >= self._most or time.monotonic() < self._retry_at:
            return
        if not (free := set(range(slots(self._most))) - {process.slot for process in self._processes}):
            return
        try:
            self._processes.append(self._fork(min(free)))
        except OSError as error:
            print(f"tritone: the gateway cannot start a worker: {error}", file=sys.stderr, flush=True)
            self._retry_at = time.monotonic() + _RETRY_SECONDS

    def _fork(self, slot: int) -> _Process:
        ours, theirs = pair(slot)
        gc.freeze()  # the collector would write to, and so copy, the memory that workers share
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])  # until the worker can handle it
        try:
            if not (pid := os.fork()):
                self._become_worker(theirs)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            theirs.close()
        return _Process(pid, ours, time.monotonic(), slot)

    def _become_worker(self, channel: WorkerEnd) -> NoReturn:
        """Never returns, or it would clean up what belongs to the parent."""
        try:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which decides
            with contextlib.suppress(AttributeError):  # only Linux has it; elsewhere the channel tells
                ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
            inherited = {int(entry.name) for entry in Path("/dev/fd").iterdir()}
            for number in inherited - {0, 1, 2, channel.fileno()}:  # such as the listener
                with contextlib.suppress(OSError):
                    os.close(number)
            self._work(channel)
            os._exit(0)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
