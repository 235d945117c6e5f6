"""Finished parts, kept on disk until the whole narration is written."""

import contextlib
import hashlib
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import filelock

from tritone_client.errors import InvalidArgument, Unavailable

FORMAT = 1
_LOCK = "lock"


class Speech(NamedTuple):
    pcm: bytes  # 16-bit mono; empty if the text had nothing to say
    sample_rate: int
    segments: list[tuple[str, float, float]]  # text, start and end


def key(request: dict[str, Any]) -> str:
    """A part's name comes from all that decides its sound, so no other request can find it."""
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()[:32]


class Progress:
    """A file for each part: a line of JSON, then the samples."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def has(self, key: str) -> bool:
        """False too for a part that was damaged, so that it is spoken again."""
        path = self._path(key)
        try:
            with path.open("rb") as file:
                header = json.loads(file.readline())
                if header["format"] > FORMAT:
                    raise InvalidArgument(
                        f"{self.folder} is from a later release: upgrade Tritone, or delete it"
                    )
                return bool(path.stat().st_size == file.tell() + 2 * header["samples"])
        except (FileNotFoundError, ValueError, LookupError, TypeError):
            return False

    def load(self, key: str) -> Speech:
        with self._path(key).open("rb") as file:
            header = json.loads(file.readline())
            return Speech(file.read(), header["sample_rate"], [tuple(row) for row in header["segments"]])

    def save(self, key: str, speech: Speech) -> None:
        header = {"format": FORMAT, "sample_rate": speech.sample_rate, "samples": len(speech.pcm) // 2}
        with tempfile.NamedTemporaryFile(dir=self.folder, suffix=".unfinished", delete=False) as file:
            file.write(json.dumps(header | {"segments": speech.segments}).encode() + b"\n")
            file.write(speech.pcm)
            file.flush()
            os.fsync(file.fileno())
        Path(file.name).replace(self._path(key))

    def files(self) -> list[Path]:
        return list(self.folder.glob(self._path("[0-9a-f]" * 32).name))

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.speech"


@contextlib.contextmanager
def kept_for(output: Path) -> Iterator[Progress]:
    """The parts outlive a failure, and go with success. Other files in their folder are left alone."""
    progress = Progress(output.with_name(f"{output.name}.parts"))
    progress.folder.mkdir(exist_ok=True)
    try:
        lock = filelock.FileLock(progress.folder / _LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise Unavailable(f"another command is writing {output}") from None
    try:
        with lock:
            try:
                yield progress
                for path in progress.files():
                    path.unlink()
            finally:
                for path in progress.folder.glob("tmp*.unfinished"):
                    path.unlink()
    finally:
        if not progress.files():
            with contextlib.suppress(OSError):
                (progress.folder / _LOCK).unlink(missing_ok=True)
                progress.folder.rmdir()
