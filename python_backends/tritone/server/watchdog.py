"""Finds what has died or hung in a running tritonserver."""

import contextlib
import http.client
import json
import os
import re
import signal
import threading
import time
from collections.abc import Collection, Hashable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tritone.core.liveness import LivenessMonitor, pid_of

_CHECK_SECONDS, _EXIT_SECONDS = 1, 0.05
_HANDLER_SECONDS = 5  # for tritonserver to print its backtrace
_LIVE_SECONDS = 5  # for it to say that it is live
_PROBE_SHARE = 1 / 4  # of the limit: how long a family is idle before it is probed


class Failure(NamedTuple):
    cause: str
    instances: Collection[str] = ()  # none if it is tritonserver's own


class Probe(NamedTuple):
    """A small request, which is sent while its family's `models` do no other work."""

    model: str
    inputs: Mapping[str, object]
    models: Collection[str]


class Watchdog:
    def __init__(
        self,
        liveness: LivenessMonitor,
        pid: int,
        limit: float,
        probes: Sequence[Probe],
        http: tuple[str, int],
    ) -> None:
        """What shows no sign of life for `limit` seconds has hung."""
        self._liveness, self._pid, self._limit = liveness, pid, limit
        self._probes, self._http = probes, http
        self._sent: dict[str, threading.Thread] = {}
        self._clock, self._checked = 0.0, time.monotonic()
        self._changed: dict[Hashable, tuple[object, float]] = {}

    def check(self) -> Failure | None:
        if dead := self._liveness.dead():
            return Failure(", ".join(f"{name} {_ending(name)}" for name in dead), dead)
        if (now := time.monotonic()) < self._checked + _CHECK_SECONDS:
            return None
        # The clock counts checks, so that a pause of the whole machine is not taken for a hang.
        self._clock, self._checked = self._clock + _CHECK_SECONDS, now
        readings = self._liveness.readings()
        if hung := [
            name for name, each in readings.items() if self._unchanged(name, each.beats) > self._limit
        ]:
            names, lasting = ", ".join(hung), f"for {self._limit:g} s"
            if self._server_is_silent():  # an instance that calls it, as for a metric, is stuck with it
                return Failure(f"tritonserver has not answered, and has held up {names} {lasting}")
            return Failure(f"{names} has hung {lasting}", hung)
        if self._clock % _HANDLER_SECONDS == 0:
            handlers = _fatal_signal_handlers(self._pid)
            if self._unchanged(self._pid, handlers) >= _HANDLER_SECONDS and handlers:
                return Failure("tritonserver has crashed, and hangs in its signal handler")
        for probe in self._probes:
            progress = sum(each.progress for each in readings.values() if each.model in probe.models)
            if self._unanswered(probe, progress) > self._limit:
                return Failure(f"{probe.model} has not answered for {self._limit:g} s")
        return None

    def _server_is_silent(self) -> bool:
        with contextlib.closing(http.client.HTTPConnection(*self._http, timeout=_LIVE_SECONDS)) as connection:
            try:
                connection.request("GET", "/v2/health/live")
                connection.getresponse()
            except (OSError, http.client.HTTPException) as error:
                return isinstance(error, TimeoutError)
        return False

    def _unanswered(self, probe: Probe, progress: int) -> float:
        """How long the probe has waited with no work done. An error is an answer too."""
        sent = self._sent.get(probe.model)
        waiting = sent is not None and sent.is_alive()
        idle = self._unchanged((probe.model,), (progress, sent, waiting))
        if not waiting and idle > self._limit * _PROBE_SHARE:
            self._sent[probe.model] = threading.Thread(target=self._send, args=[probe], daemon=True)
            self._sent[probe.model].start()
        return idle * waiting

    def _send(self, probe: Probe) -> None:
        connection = http.client.HTTPConnection(*self._http)
        with contextlib.closing(connection), contextlib.suppress(OSError, http.client.HTTPException):
            connection.request("POST", f"/v2/models/{probe.model}/generate", json.dumps(probe.inputs))
            connection.getresponse().read()

    def _unchanged(self, key: Hashable, value: object) -> float:
        if key not in self._changed or self._changed[key][0] != value:
            self._changed[key] = value, self._clock
        return self._clock - self._changed[key][1]


def _ending(instance: str) -> str:
    """Triton does not reap a stub, so its exit status can still be read."""
    time.sleep(_EXIT_SECONDS)
    with contextlib.suppress(OSError):
        status = int(Path(f"/proc/{pid_of(instance)}/stat").read_bytes().split()[-1])
        if os.WIFSIGNALED(status):
            return f"was ended by signal {os.WTERMSIG(status)}"
    return "has failed"


def _fatal_signal_handlers(pid: int) -> set[str]:
    """The threads that are handling SIGSEGV or SIGABRT. A handler blocks its own signal, but not all."""
    fatal, other = 1 << signal.SIGSEGV - 1 | 1 << signal.SIGABRT - 1, 1 << signal.SIGILL - 1
    threads = set()
    with contextlib.suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with contextlib.suppress(OSError):
                mask = re.search(rb"SigBlk:\s*(\w+)", (thread / "status").read_bytes())
                if mask and (blocked := int(mask[1], 16)) & fatal and not blocked & other:
                    threads.add(thread.name)
    return threads
