"""Liveness checks and draining, through a folder that the launcher shares with the model instances.

Each loaded instance keeps a file there, locked. A file with no lock is that of a process that has died.
"""

import contextlib
import fcntl
import os
from pathlib import Path
from typing import BinaryIO

VARIABLE = "TRITONE_LIVENESS"  # the launcher names the folder here
MODELS_OFF = "TRITONE_MODELS_OFF"  # and here, the models that are to load without their code
_DRAIN = "drain"
_SERVING, _LOADED = ".serving", ".loaded"


class LivenessMonitor:
    """The launcher's side."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def dead(self) -> list[str]:
        entries = (path for path in self._folder.iterdir() if path.suffix in (_SERVING, _LOADED))
        return [path.stem for path in entries if _abandoned(path)]

    def drain(self) -> None:
        (self._folder / _DRAIN).touch()

    def drained(self) -> bool:
        return not any(self._folder.glob(f"*{_SERVING}"))

    def clear(self) -> None:
        for path in self._folder.iterdir():
            path.unlink(missing_ok=True)


class InstanceLock:
    """A model instance's side. Under a tritonserver that Tritone did not start, it does nothing."""

    def __init__(self, name: str) -> None:
        self.serves = False  # whether a drain waits for this instance to call `drained`
        self._name = f"{name}-{os.getpid()}"
        self._folder = Path(os.environ[VARIABLE]) if os.environ.get(VARIABLE) else None
        self._path: Path | None = None
        self._file: BinaryIO | None = None

    def acquire(self) -> None:
        if self._folder:
            self._path = self._folder / f"{self._name}.new"
            self._file = self._path.open("wb")
            fcntl.flock(self._file, fcntl.LOCK_EX)
            self._mark(_SERVING if self.serves else _LOADED)

    def draining(self) -> bool:
        return self._folder is not None and (self._folder / _DRAIN).exists()

    def drained(self) -> None:
        self._mark(_LOADED)

    def abandon(self) -> None:
        """Have the launcher treat this instance as dead."""
        if self._file:
            self._file.close()

    def release(self) -> None:
        if self._path:
            self._path.unlink(missing_ok=True)
            self._path = None
        self.abandon()

    def _mark(self, suffix: str) -> None:
        if self._path:
            self._path = self._path.rename(self._path.with_suffix(suffix))


def _abandoned(path: Path) -> bool:
    with contextlib.suppress(FileNotFoundError, BlockingIOError), path.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        return path.exists()  # an instance that unloads removes its file first
    return False
