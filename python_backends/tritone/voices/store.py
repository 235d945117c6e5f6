"""A folder with one file for each voice, which any number of processes can share.

A file is written under another name and then moved into place, so a reader takes no lock and sees a whole
voice or none, and a writer that is killed leaves nothing to repair. The writers of one voice take turns,
since each keeps what other checkpoints have put in its file.
"""

import contextlib
import fcntl
import os
import secrets
import time
from collections.abc import Iterator
from pathlib import Path

from tritone.core.errors import InvalidArgumentError, NotFoundError, UnavailableError, quoted
from tritone.core.home import home
from tritone.core.tensors import Tensors
from tritone.voices import names, record
from tritone.voices.record import Record, UnreadableError

_ABANDONED_SECONDS = 3600


class Store:
    def __init__(self, folder: str | Path | None = None) -> None:
        """By default TRITONE_VOICES, or else `voices` in Tritone's home. The first `add` makes it."""
        self.folder = Path(folder or os.environ.get("TRITONE_VOICES") or home() / "voices").expanduser()

    def add(self, voice: Record, replace: bool = False) -> None:
        """A name that only other checkpoints can use is free for this one."""
        voice = voice._replace(name=names.checked(voice.name))
        path = self._path(voice.name)
        with self._reporting("written"):
            self.folder.mkdir(parents=True, exist_ok=True)
            self._sweep()
            with _locked(path):
                try:
                    earlier = _read(path)
                    taken = earlier is not None and earlier.suits(voice.checkpoint)
                except UnreadableError:
                    earlier, taken = None, True
                if taken and not replace:
                    raise InvalidArgumentError(
                        f"voice {quoted(voice.name)} exists; replace it, or use another name"
                    )
                self._put(voice.after(earlier) if earlier else voice)

    def add_computed(self, voice: Record, checkpoint: str, arrays: Tensors) -> None:
        """Keep what a checkpoint made of the voice's source, unless that has been replaced or removed."""
        with self._reporting("written"), _locked(self._path(voice.name)):
            now = self.get(voice.name, recordings=True)
            if now and now.source == voice.source and now.arrays_for(checkpoint) is None:
                self._put(now._replace(computed={**now.computed, checkpoint: arrays}))

    def get(self, name: str, recordings: bool = False) -> Record | None:
        try:
            with self._reporting("read"):
                return _read(self._path(name), recordings)
        except UnreadableError as error:
            raise UnavailableError(f"the file of voice {quoted(name)} {error}; add the voice again") from None

    def remove(self, name: str) -> None:
        """For every checkpoint, with its recordings, also those in a write that was cut short."""
        path = self._path(name)
        with self._reporting("written"):
            try:
                with _locked(path):
                    for partial in self.folder.glob(f"{path.stem}.*.partial"):
                        partial.unlink(missing_ok=True)
                    path.unlink()
            except FileNotFoundError:
                raise NotFoundError(f"voice {quoted(name)} is not in the store") from None
            self._flush()

    def scan(self) -> Iterator[Record | Path]:
        """Every voice without its recordings, in no order. An unreadable one comes as its file's path."""
        with self._reporting("read"):
            paths = list(self.folder.iterdir()) if self.folder.exists() else []
        for path in paths:
            if path.suffix == ".npz":
                try:
                    if voice := _read(path):  # or it was removed meanwhile
                        yield voice if self._path(voice.name) == path else path
                except (UnreadableError, OSError):
                    yield path

    def stamp(self, name: str) -> tuple[int, int] | None:
        """Changes whenever any process adds, replaces or removes this voice. It costs one system call."""
        try:
            status = self._path(name).stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns

    def _path(self, name: str) -> Path:
        return self.folder / f"{names.digest(name)}.npz"

    def _put(self, voice: Record) -> None:
        path = self._path(voice.name)
        partial = path.with_suffix(f".{secrets.token_hex(8)}.partial")
        try:
            _write(partial, record.dump(voice))
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        self._flush()

    def _sweep(self) -> None:
        abandoned = time.time() - _ABANDONED_SECONDS
        for path in self.folder.glob(f"{'[0-9a-f]' * 32}.*"):
            with contextlib.suppress(OSError):
                if path.suffix in (".partial", ".lock") and path.stat().st_mtime < abandoned:
                    path.unlink()

    def _flush(self) -> None:
        descriptor = os.open(self.folder, os.O_RDONLY)
        with contextlib.suppress(OSError):  # not every file system can
            os.fsync(descriptor)
        os.close(descriptor)

    @contextlib.contextmanager
    def _reporting(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UnavailableError(
                f"the voice store {self.folder} cannot be {verb}: {error.strerror}"
            ) from None


def _read(path: Path, recordings: bool = False) -> Record | None:
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        return record.load(file, recordings)
    return None


def _write(path: Path, data: bytes) -> None:
    with path.open("xb") as file:
        file.write(data)
        file.flush()
        # Inode numbers are reused and the kernel's own clock is coarse, so a stamp could repeat.
        with contextlib.suppress(OSError):
            os.utime(file.fileno(), ns=(time.time_ns(),) * 2)
        os.fsync(file.fileno())


@contextlib.contextmanager
def _locked(voice: Path) -> Iterator[None]:
    """The lock's file goes with the lock, so one who has waited for it looks whether it is still there."""
    path = voice.with_suffix(".lock")
    while True:
        with path.open("ab") as file:
            with contextlib.suppress(OSError):  # without locks, the later of two writers wins
                fcntl.flock(file, fcntl.LOCK_EX)
            try:
                if not os.path.samestat(os.fstat(file.fileno()), path.stat()):
                    continue
            except FileNotFoundError:
                continue
            try:
                yield
            finally:
                path.unlink(missing_ok=True)
            return
