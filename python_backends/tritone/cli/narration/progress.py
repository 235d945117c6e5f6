"""Finished parts, kept on disk until the whole narration is written, or for retakes."""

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

FORMAT = 2
_LOCK, _KEEP = "lock", "keep"

Timed = tuple[str, float, float]  # a text, and the seconds at which it starts and ends


class Speech(NamedTuple):
    pcm: bytes  # 16-bit mono; empty if the text had nothing to say
    sample_rate: int
    segments: list[Timed]
    words: tuple[Timed, ...] = ()  # of the segments that were spoken with word times


class Source(NamedTuple):
    """What a part was spoken from, so that a later run can tell what has changed."""

    text: str
    settings: str  # the key of the voice, the model and the options
    pronunciations: dict[str, str]  # those that the text uses


def key(request: dict[str, Any]) -> str:
    """A part's name comes from all that decides its sound, so no other request can find it."""
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()[:32]


class Progress:
    """A file for each part: a line of JSON, then the samples."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @property
    def is_kept(self) -> bool:
        return (self.folder / _KEEP).exists()

    def has(self, key: str) -> bool:
        """False too for a part that was damaged, so that it is spoken again."""
        return self._header(self._path(key)) is not None

    def sources(self) -> dict[str, Source]:
        """By key, from the oldest part to the newest. Parts of format 1 have none."""
        paths = sorted(self.files(), key=lambda path: path.stat().st_mtime_ns)
        found = ((path.stem, (self._header(path) or {}).get("source")) for path in paths)
        return {key: Source(**source) for key, source in found if source}

    def load(self, key: str) -> Speech:
        with self._path(key).open("rb") as file:
            header = json.loads(file.readline())
            segments, words = (map(tuple, header.get(name, ())) for name in ("segments", "words"))
            return Speech(file.read(), header["sample_rate"], list(segments), tuple(words))

    def migrate(self, old_key: str, key: str, source: Source | None = None) -> None:
        """Move a part of format 1, if there is one, to its key in today's format."""
        if self.has(old_key) and not self.has(key):
            self.save(key, self.load(old_key), source)
            self._path(old_key).unlink()

    def save(self, key: str, speech: Speech, source: Source | None = None) -> None:
        header = {
            "format": FORMAT,
            "sample_rate": speech.sample_rate,
            "samples": len(speech.pcm) // 2,
            "segments": speech.segments,
            "words": speech.words,
            "source": source and source._asdict(),
        }
        with tempfile.NamedTemporaryFile(dir=self.folder, suffix=".unfinished", delete=False) as file:
            file.write(json.dumps(header).encode() + b"\n")
            file.write(speech.pcm)
            file.flush()
            os.fsync(file.fileno())
        Path(file.name).replace(self._path(key))

    def files(self) -> list[Path]:
        return list(self.folder.glob(self._path("[0-9a-f]" * 32).name))

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.speech"

    def _header(self, path: Path) -> dict[str, Any] | None:
        try:
            with path.open("rb") as file:
                header: dict[str, Any] = json.loads(file.readline())
                if header["format"] > FORMAT:
                    raise InvalidArgument(
                        f"{self.folder} is from a later release: upgrade Tritone, or delete it"
                    )
                return header if path.stat().st_size == file.tell() + 2 * header["samples"] else None
        except (FileNotFoundError, ValueError, LookupError, TypeError):
            return None


@contextlib.contextmanager
def kept_for(output: Path, keep: bool = False) -> Iterator[Progress]:
    """The parts outlive a failure, and go with success. Other files in their folder are left alone.

    After one run with `keep` they always stay, so that a forgotten flag does not lose every retake.
    """
    progress = Progress(output / ".parts" if output.is_dir() else output.with_name(f"{output.name}.parts"))
    progress.folder.mkdir(exist_ok=True)
    try:
        lock = filelock.FileLock(progress.folder / _LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise Unavailable(f"another command is writing {output}") from None
    try:
        with lock:
            try:
                if keep:
                    (progress.folder / _KEEP).touch()
                yield progress
                for path in [] if progress.is_kept else progress.files():
                    path.unlink()
            finally:
                for path in progress.folder.glob("tmp*.unfinished"):
                    path.unlink()
    finally:
        if not progress.files():
            with contextlib.suppress(OSError):
                for name in _LOCK, _KEEP:
                    (progress.folder / name).unlink(missing_ok=True)
                progress.folder.rmdir()
