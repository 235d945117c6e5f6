"""A folder with one file for each voice, which any number of processes can share.

A file is written under another name and then moved into place. There is no index and no lock, so a
reader sees a whole voice or none, and a writer that is killed leaves nothing to repair.
"""

import contextlib
import errno
import os
import secrets
import time
from collections.abc import Iterator
from pathlib import Path

from tritone.core.errors import InvalidArgumentError, NotFoundError, UnavailableError, quoted
from tritone.core.home import home
from tritone.voices import names, record
from tritone.voices.record import Record, UnreadableError

_ABANDONED_SECONDS = 3600
_NO_HARD_LINKS = (errno.EPERM, errno.EOPNOTSUPP, errno.ENOSYS)


class Store:
    def __init__(self, folder: str | Path | None = None) -> None:
        """By default TRITONE_VOICES, or else `voices` in Tritone's home. The first `add` makes it."""
        self.folder = Path(folder or os.environ.get("TRITONE_VOICES") or home() / "voices").expanduser()

    def add(self, voice: Record, replace: bool = False) -> None:
        name = names.checked(voice.name)
        partial = self.folder / f"{secrets.token_hex(16)}.partial"
        with self._reporting("written"):
            self.folder.mkdir(parents=True, exist_ok=True)
            self._sweep()
            try:
                _write(partial, record.dump(voice._replace(name=name)))
                if replace:
                    partial.replace(self._path(name))
                elif not _place(partial, self._path(name)):
                    raise InvalidArgumentError(
                        f"voice {quoted(name)} exists; replace it, or use another name"
                    )
            finally:
                partial.unlink(missing_ok=True)
            self._flush()

    def get(self, name: str) -> Record | None:
        try:
            with self._reporting("read"), contextlib.suppress(FileNotFoundError):
                return record.load(self._path(name).read_bytes())
        except UnreadableError as error:
            raise UnavailableError(f"the file of voice {quoted(name)} {error}; add the voice again") from None
        return None

    def remove(self, name: str) -> None:
        with self._reporting("written"):
            try:
                self._path(name).unlink()
            except FileNotFoundError:
                raise NotFoundError(f"voice {quoted(name)} is not in the store") from None
            self._flush()

    def scan(self) -> Iterator[Record | Path]:
        """Every voice, in no order. One that cannot be read comes as its file's path."""
        with self._reporting("read"):
            paths = list(self.folder.iterdir()) if self.folder.exists() else []
        for path in paths:
            if path.suffix == ".npz":
                try:
                    voice = record.load(path.read_bytes())
                    yield voice if self._path(voice.name) == path else path
                except FileNotFoundError:  # removed meanwhile
                    pass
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

    def _sweep(self) -> None:
        for path in self.folder.glob(f"{'?' * 32}.partial"):
            with contextlib.suppress(OSError):
                if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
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


def _write(path: Path, data: bytes) -> None:
    with path.open("xb") as file:
        file.write(data)
        file.flush()
        # Inode numbers are reused and the kernel's own clock is coarse, so a stamp could repeat.
        with contextlib.suppress(OSError):
            os.utime(file.fileno(), ns=(time.time_ns(),) * 2)
        os.fsync(file.fileno())


def _place(source: Path, target: Path) -> bool:
    """Put `source` at `target`, unless that exists. With hard links, only one of two writers can succeed."""
    try:
        target.hardlink_to(source)
    except FileExistsError:
        return False
    except OSError as error:
        if error.errno not in _NO_HARD_LINKS:
            raise
        if target.exists():
            return False
        source.replace(target)
    return True
