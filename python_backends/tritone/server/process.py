"""A running tritonserver."""

import contextlib
import ctypes
import math
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self

from tritone.core import liveness, shared_memory
from tritone.core.errors import InvalidArgumentError, UnavailableError
from tritone.core.home import home
from tritone.server import binary, incidents
from tritone.server.address import Address
from tritone.server.reload import Reloader
from tritone.server.repository import STAGE_DEFAULTS
from tritone.server.watchdog import Failure, Probe, Watchdog

_PR_SET_PDEATHSIG = 1
_DRAIN_SECONDS = 30
_HANG_SECONDS = 60
_STOP_SECONDS = 45
_LEAST_SHARED_BYTES = 48 << 20
_WATCH_SECONDS = 0.1
_LOG_LINES = 12


class Server:
    """Starts at once. As a context manager it waits until the models are ready, and drains on exit.

    Triton neither restarts a model's process that has died or hung, nor ends the requests that it held. So
    that model is loaded again where that is enough. Otherwise the whole server is killed, which every caller
    sees at once, and started again.
    """

    def __init__(
        self,
        address: Address,
        repository: Path,
        variables: Mapping[str, str],
        flags: Sequence[str] = (),
        log: Path | None = None,
        probes: Sequence[Probe] = (),
        reloads: bool = False,
    ) -> None:
        """Without `log`, the server writes to this process's standard error.

        `reloads` says that it polls `repository`, and that the folders there may be moved.
        """
        self.address, self._log, self._repository = address, log, repository
        self._probes, self._may_reload = probes, reloads
        self._drain_seconds = _seconds(
            {**os.environ, **variables}, "TRITONE_DRAIN_SECONDS", _DRAIN_SECONDS, 0
        )
        self._hang_seconds = _seconds({**os.environ, **variables}, "TRITONE_HANG_SECONDS", _HANG_SECONDS, 5)
        address.check_free()
        _check_shared_memory()
        found = binary.find()
        command = [*found.command, f"--model-repository={repository}", "--disable-auto-complete-config"]
        for service in ("http", "grpc", "metrics"):
            command += [
                f"--{service}-address={address.host}",
                f"--{service}-port={getattr(address, service)}",
            ]
        self._regions = f"tritone_{secrets.token_hex(8)}_"
        command.append(f"--backend-config=python,shm-region-prefix-name={self._regions}")
        self._folder = tempfile.TemporaryDirectory(prefix="tritone-liveness-")
        self._liveness = liveness.LivenessMonitor(Path(self._folder.name))
        self._command = [*command, *flags]
        self._variables = _environment(found) | dict(variables) | {liveness.VARIABLE: self._folder.name}
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._lock, self._stopping, self._stopped = threading.Lock(), False, threading.Event()
        self._start(append=False)

    @property
    def running(self) -> bool:
        """True during a restart too."""
        return not self._stopped.is_set()

    def wait(self) -> int:
        """Block until the server has stopped for good. Returns tritonserver's exit status."""
        self._stopped.wait()
        return self.process.returncode

    def __enter__(self) -> Self:
        try:
            if not self._wait(self.address.ready):
                self._kill()
                raise UnavailableError(f"tritonserver stopped before it was ready{self._reason()}")
        except BaseException:
            self._kill()
            self._folder.cleanup()
            raise
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            with self._lock:
                self._stopping = True
                self._liveness.drain()
            deadline = time.monotonic() + self._drain_seconds
            while self.running and not self._liveness.drained() and time.monotonic() < deadline:
                time.sleep(_WATCH_SECONDS)
            if not self._reloader.reloads:  # else Triton would wait for the requests that were lost
                self.process.terminate()
                self._stopped.wait(_STOP_SECONDS)
        finally:
            self.process.kill()
            self._stopped.wait()
            self._folder.cleanup()

    def _start(self, append: bool) -> None:
        prctl, self._tail = ctypes.CDLL(None).prctl, incidents.LogTail(self._log, append)
        self._reloader = Reloader(self._repository, self.address, self._liveness)
        with self._tail.pipe as output:
            self.process = subprocess.Popen(
                self._command,
                env=self._variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                restore_signals=False,  # SIGPIPE stays ignored, so it can stop in order if this process dies
                start_new_session=True,  # Ctrl-C must not reach the stubs before the server has stopped them
                preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),  # never outlive this thread
            )

    def _wait(self, condition: Callable[[], bool], seconds: float = math.inf) -> bool:
        """False if the time runs out first, or anything fails or stops."""
        deadline = time.monotonic() + seconds
        while not condition():
            ended = self._stopping or self.process.poll() is not None or self._liveness.dead()
            if ended or time.monotonic() > deadline:
                return False
            time.sleep(_WATCH_SECONDS)
        return True

    def _watch(self) -> None:
        try:
            while (failure := self._next_failure()) and self._recover(failure):
                pass
        finally:
            self._kill()
            self._stopped.set()

    def _next_failure(self) -> Failure | None:
        """Block until a failure. None if the server has stopped as it was told to."""
        http = self.address.local_host, self.address.http
        watchdog = Watchdog(self._liveness, self.process.pid, self._hang_seconds, self._probes, http)
        while (status := self.process.poll()) is None:
            if failure := watchdog.check():
                return failure
            time.sleep(_WATCH_SECONDS)
        if status > 0 and not self._stopping:  # it does so when someone else's signal finds requests open
            self._tail.finish()
            incidents.report(f"tritonserver exited with status {status}", "stopping", {}, self._tail.text())
        return Failure(f"tritonserver was ended by signal {-status}") if status < 0 else None

    def _recover(self, failure: Failure) -> bool:
        if self._stopping:
            return False
        cause, backtraces = failure.cause, self._liveness.backtraces([*failure.instances])
        if self._may_reload and (model := self._reloader.model_for(failure.instances)):
            action = f"loading {model} again (reload {self._liveness.count(liveness.RELOADS)})"
            incidents.report(cause, action, backtraces, self._tail.text())
            if self._reloader.reload(model, self._wait):
                return True
            cause, backtraces = (
                f"{model} could not be loaded again",
                self._liveness.backtraces(self._liveness.dead()),
            )
        self._kill()
        with self._lock:
            if self._stopping:
                return False
            action = f"starting the server again (restart {self._liveness.count(liveness.RESTARTS)})"
            incidents.report(cause, action, backtraces, self._tail.text())
            self._liveness.clear()
            self._start(append=True)
        if not (ready := self._wait(self.address.ready)) and not self._stopping:
            self._kill()
            incidents.report(
                f"the server did not come back{self._reason()}", "giving up", {}, self._tail.text()
            )
        return ready

    def _kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self._tail.finish()
        for region in Path(shared_memory.FOLDER).glob(f"{self._regions}*"):  # a killed server leaves them
            region.unlink(missing_ok=True)

    def _reason(self) -> str:
        if self._log is None:
            return "; the cause is in its log, above"
        lines = self._log.read_text(encoding="utf-8", errors="replace").splitlines()
        causes = [line.partition("] ")[2].partition("\\n")[0] for line in lines if "failed to load" in line]
        return ":\n" + "\n".join(list(dict.fromkeys(filter(None, causes))) or lines[-_LOG_LINES:])


def _seconds(variables: Mapping[str, str], name: str, default: int, least: int) -> int:
    value = variables.get(name) or str(default)
    if not value.isdecimal() or int(value) < least:
        raise InvalidArgumentError(f"{name} must be a whole number from {least} up, not {value!r}")
    return int(value)


def _check_shared_memory() -> None:
    if (free := shared_memory.free_bytes()) < _LEAST_SHARED_BYTES:
        raise UnavailableError(
            f"only {free >> 20} MiB of shared memory is free, and the models cannot start with less than "
            f"{_LEAST_SHARED_BYTES >> 20}; {shared_memory.ADVICE}"
        )


def _environment(found: binary.Binary) -> dict[str, str]:
    defaults = STAGE_DEFAULTS | {
        "AWS_EC2_METADATA_DISABLED": "true",  # or Triton's S3 client looks for a cloud host at start-up
        "TRITON_CACHE_DIR": str(home() / "kernels"),  # of Triton the GPU language, not of the server
    }
    folders = [str(Path(sys.executable).parent), os.environ.get("PATH")]  # the stub asks python3 for packages
    return defaults | dict(os.environ) | {"PATH": os.pathsep.join(filter(None, folders))} | found.variables()
