"""Liveness checks and draining, through a folder that the launcher shares with the model instances.

Each loaded instance keeps a file there, locked. A file with no lock is that of a process that has died.
Beside it are the instance's pulse, and a file for its backtraces.

Without the launcher, the instances of one tritonserver share a folder of their own, for `core.health`.
"""

import contextlib
import faulthandler
import fcntl
import os
import signal
import time
from pathlib import Path
from typing import BinaryIO

from tritone.core import shared_memory
from tritone.core.pulse import Pulse, Reading

VARIABLE = "TRITONE_LIVENESS"  # the launcher names the folder here
MODELS_OFF = "TRITONE_MODELS_OFF"  # and here, the models that are to load without their code
PROBE = "tritone_probe"  # a parameter of the launcher's own requests, which the metrics leave out
RESTARTS, RELOADS = "restarts", "reloads"  # what the launcher counts
_DRAIN = "drain"
_SERVING, _LOADED, _PULSE, _TRACE, _COUNT = ".serving", ".loaded", ".pulse", ".trace", ".count"
_DUMP_SIGNAL, _DUMP_SECONDS = signal.SIGUSR2, 0.3


class LivenessMonitor:
    """The launcher's side."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def dead(self) -> list[str]:
        return [path.stem for path in locks(self._folder) if abandoned(path)]

    def readings(self) -> dict[str, Reading]:
        readings = {}
        for path in locks(self._folder):
            with contextlib.suppress(FileNotFoundError):  # it has just been unloaded
                readings[path.stem] = reading_of(path)
        return readings

    def backtraces(self, names: list[str]) -> dict[str, str]:
        """What each of these instances wrote as it failed, and if it is alive, where its threads are."""
        if alive := set(names) - set(self.dead()):
            for name in alive:
                _signal(name, _DUMP_SIGNAL)
            time.sleep(_DUMP_SECONDS)
        files = {name: self._folder / f"{name}{_TRACE}" for name in names}
        return {name: path.read_text("utf-8", "replace") for name, path in files.items() if path.exists()}

    def kill(self, name: str) -> None:
        """End an instance's process, and forget it."""
        _signal(name, signal.SIGKILL)
        for path in self._folder.iterdir():
            if path.stem == name:
                path.unlink(missing_ok=True)

    def count(self, name: str) -> int:
        """Add one to a count that the instances can read, and return it."""
        with (self._folder / f"{name}{_COUNT}").open("ab") as file:
            file.write(b".")
            return file.tell()

    def drain(self) -> None:
        (self._folder / _DRAIN).touch()

    def drained(self) -> bool:
        return not any(self._folder.glob(f"*{_SERVING}"))

    def clear(self) -> None:
        for path in self._folder.iterdir():
            if path.suffix != _COUNT:
                path.unlink(missing_ok=True)


class InstanceLock:
    """A model instance's side."""

    def __init__(self, name: str, model: str = "", device: int = 0) -> None:
        self.pulse, self._model, self._device = Pulse(), model, device
        self.serves = False  # whether a drain waits for this instance to call `drained`
        self._name = f"{name}-{os.getpid()}"
        self._launched = bool(os.environ.get(VARIABLE))
        self.folder = Path(os.environ[VARIABLE]) if self._launched else _folder_of(os.getppid())
        self._path: Path | None = None
        self._file: BinaryIO | None = None
        self._trace: BinaryIO | None = None

    def acquire(self) -> None:
        self._path = self.folder / f"{self._name}.new"
        if self._launched:
            self._trace = self._path.with_suffix(_TRACE).open("ab", buffering=0)
            faulthandler.enable(self._trace)
            faulthandler.register(_DUMP_SIGNAL, self._trace)
        else:
            self.folder.mkdir(0o700, exist_ok=True)
            self._forget_the_dead()
        self.pulse.start(self._path.with_suffix(_PULSE), self._model, self._device)
        self._file = self._path.open("wb")
        fcntl.flock(self._file, fcntl.LOCK_EX)
        self._mark(_SERVING if self.serves else _LOADED)

    def draining(self) -> bool:
        return self._launched and (self.folder / _DRAIN).exists()

    def drained(self) -> None:
        self._mark(_LOADED)

    def count(self, name: str) -> int:
        """One of the launcher's counts."""
        with contextlib.suppress(FileNotFoundError):
            return (self.folder / f"{name}{_COUNT}").stat().st_size if self._launched else 0
        return 0

    def abandon(self, backtrace: str = "") -> None:
        """Have this instance treated as dead."""
        self.pulse.stop()
        if self._trace:
            self._trace.write(backtrace.encode(errors="backslashreplace"))
        if self._file:
            self._file.close()

    def release(self) -> None:
        if self._path:
            for suffix in (self._path.suffix, _PULSE, _TRACE):
                self._path.with_suffix(suffix).unlink(missing_ok=True)
            self._path = None
        if not self._launched:
            with contextlib.suppress(OSError):  # only the last instance finds it empty
                self.folder.rmdir()
        self.abandon()

    def _forget_the_dead(self) -> None:
        """Those of this model, which is being loaded again. Under the launcher, that is its job."""
        for lock in filter(abandoned, locks(self.folder)):
            with contextlib.suppress(FileNotFoundError):  # another new instance has been quicker
                if reading_of(lock).model == self._model:
                    lock.unlink()
                    lock.with_suffix(_PULSE).unlink()

    def _mark(self, suffix: str) -> None:
        if self._path:
            self._path = self._path.rename(self._path.with_suffix(suffix))


def losses_of(model: str) -> str:
    """The count of the times that a model was unloaded with its requests unanswered."""
    return f"lost-{model}"


def pid_of(instance: str) -> int:
    return int(instance.rpartition("-")[2])


def name_of(instance: str) -> str:
    return instance.rpartition("-")[0]


def locks(folder: Path) -> list[Path]:
    with contextlib.suppress(FileNotFoundError):  # no instance has loaded yet
        return [folder / name for name in os.listdir(folder) if name.endswith((_SERVING, _LOADED))]  # noqa: PTH208
    return []


def reading_of(lock: Path) -> Reading:
    return Reading.of(lock.with_suffix(_PULSE))


def _folder_of(server: int) -> Path:
    """Containers can share their shared memory, and a restart can have the same process id."""
    namespace = Path("/proc/self/ns/pid").stat().st_ino
    started = int(Path(f"/proc/{server}/stat").read_bytes().rpartition(b")")[2].split()[19])
    return Path(shared_memory.FOLDER, f"tritone-pulses-{namespace}-{server}-{started}")


def _signal(instance: str, number: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid_of(instance), number)


def abandoned(path: Path) -> bool:
    with contextlib.suppress(FileNotFoundError, BlockingIOError), path.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        return path.exists()  # an instance that unloads removes its file first
    return False
