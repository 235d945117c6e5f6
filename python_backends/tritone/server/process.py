"""A running tritonserver."""

import contextlib
import ctypes
import http.client
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from tritone.core import liveness
from tritone.core.errors import InvalidArgumentError, UnavailableError
from tritone.core.home import home
from tritone.server import binary
from tritone.server.repository import STAGE_DEFAULTS

_PR_SET_PDEATHSIG = 1
_DRAIN_SECONDS = 30
_STOP_SECONDS = 45
_WATCH_SECONDS = 0.1
_LOG_LINES = 12


@dataclass(frozen=True)
class Address:
    host: str
    http: int
    grpc: int
    metrics: int

    @classmethod
    def private(cls) -> Self:
        """Free ports on the loopback interface, which are kept for as long as the address lives.

        Linux hands out no port that is bound, but lets a server that names it listen there.
        """
        holders = [socket.socket() for _ in range(3)]
        for holder in holders:
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            holder.bind(("127.0.0.1", 0))
        address = cls("127.0.0.1", *(holder.getsockname()[1] for holder in holders))
        for holder in holders:
            weakref.finalize(address, holder.close)
        return address

    @property
    def local_host(self) -> str:
        """Where this machine reaches the server, which may listen on every interface."""
        return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)

    @property
    def grpc_url(self) -> str:
        return f"{self.host}:{self.grpc}"

    def check_free(self) -> None:
        """Triton opens its ports last, after a minute of loading."""
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        for port in (self.http, self.grpc, self.metrics):
            try:
                socket.create_server((self.host, port), family=family).close()
            except (OSError, OverflowError) as error:
                raise UnavailableError(f"cannot listen on port {port} of {self.host}: {error}") from None


class Server:
    """Starts at once. As a context manager it waits until the models are ready, and drains on exit.

    Triton neither restarts a model's process that has died nor ends the requests that it held. So when
    one dies the whole server is killed, which every caller sees at once, and started again.
    """

    def __init__(
        self,
        address: Address,
        repository: Path,
        variables: Mapping[str, str],
        flags: Sequence[str] = (),
        log: Path | None = None,
    ) -> None:
        """Without `log`, the server writes to this process's own output."""
        self.address, self._log = address, log
        self._drain_seconds = _drain_seconds({**os.environ, **variables})
        address.check_free()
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
        self._start("wb")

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
            if not self._wait_until_ready():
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
            self.process.terminate()
            self._stopped.wait(_STOP_SECONDS)
        finally:
            self.process.kill()
            self._stopped.wait()
            self._folder.cleanup()

    def _start(self, log_mode: str) -> None:
        prctl = ctypes.CDLL(None).prctl
        with self._log.open(log_mode) if self._log else contextlib.nullcontext() as output:
            self.process = subprocess.Popen(
                self._command,
                env=self._variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,  # Ctrl-C must not reach the stubs before the server has stopped them
                preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),  # never outlive this thread
            )

    def _wait_until_ready(self) -> bool:
        while not self._ready():
            if self._stopping or self.process.poll() is not None or self._liveness.dead():
                return False
            time.sleep(_WATCH_SECONDS)
        return True

    def _watch(self) -> None:
        try:
            while cause := self._next_failure():
                self._kill()
                with self._lock:
                    if self._stopping:
                        return
                    print(f"tritone: {cause}; starting the server again", file=sys.stderr, flush=True)
                    self._liveness.clear()
                    self._start("ab")
                if not self._wait_until_ready():
                    if not self._stopping:
                        print(f"tritone: the server did not come back{self._reason()}", file=sys.stderr)
                    return
        finally:
            self._kill()
            self._stopped.set()

    def _next_failure(self) -> str:
        """Block until a failure, and return its cause. It is empty if the server exits by itself."""
        while (status := self.process.poll()) is None:
            if dead := self._liveness.dead():
                return f"{', '.join(dead)} has failed"
            time.sleep(_WATCH_SECONDS)
        return f"tritonserver was ended by signal {-status}" if status < 0 else ""

    def _kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        for region in Path("/dev/shm").glob(f"{self._regions}*"):  # a server that was killed leaves them
            region.unlink(missing_ok=True)

    def _ready(self) -> bool:
        host = self.address.local_host
        with contextlib.closing(http.client.HTTPConnection(host, self.address.http, timeout=5)) as connection:
            try:
                connection.request("GET", "/v2/health/ready")
                return connection.getresponse().status == http.HTTPStatus.OK
            except (OSError, http.client.HTTPException):
                return False

    def _reason(self) -> str:
        if self._log is None:
            return "; the cause is in its log, above"
        lines = self._log.read_text(encoding="utf-8", errors="replace").splitlines()
        causes = [line.partition("] ")[2].partition("\\n")[0] for line in lines if "failed to load" in line]
        return ":\n" + "\n".join(list(dict.fromkeys(filter(None, causes))) or lines[-_LOG_LINES:])


def _drain_seconds(variables: Mapping[str, str]) -> int:
    value = variables.get("TRITONE_DRAIN_SECONDS") or str(_DRAIN_SECONDS)
    if not value.isdecimal():
        raise InvalidArgumentError(f"TRITONE_DRAIN_SECONDS must be a whole number, not {value!r}")
    return int(value)


def _environment(found: binary.Binary) -> dict[str, str]:
    def before(name: str, entries: list[str]) -> str:
        return os.pathsep.join(filter(None, [*entries, os.environ.get(name)]))

    defaults = STAGE_DEFAULTS | {
        "AWS_EC2_METADATA_DISABLED": "true",  # or Triton's S3 client looks for a cloud host at start-up
        "TRITON_CACHE_DIR": str(home() / "kernels"),  # of Triton the GPU language, not of the server
    }
    return (
        defaults
        | dict(os.environ)
        | {
            "PATH": before("PATH", [str(Path(sys.executable).parent)]),  # the stub asks python3 for packages
            "LD_LIBRARY_PATH": before("LD_LIBRARY_PATH", found.libraries),
        }
    )
