"""One stored voice, and its file: a NumPy .npz archive of its arrays and recordings, with a JSON header."""

import errno
import io
import json
import zipfile
from collections.abc import Mapping
from typing import BinaryIO, NamedTuple

import numpy as np

from tritone.core.tensors import Tensors

FORMAT = 2
_HEADER = "voice.json"
_GROUPS = ("computed", "others")  # the fields of `Record` that hold arrays by checkpoint


class Source(NamedTuple):
    """What any checkpoint can make the voice from."""

    recordings: tuple[bytes, ...]  # audio files; empty if they were not read
    options: Mapping[str, int]  # the cloning options that the request gave
    transcript: str = ""  # of all the recordings, if it was given


class Record(NamedTuple):
    name: str
    checkpoint: str  # the fingerprint of the weights that it was added with
    arrays: Tensors
    source: Source | None = None
    computed: Mapping[str, Tensors] = {}  # by fingerprint: what other checkpoints made of `source`
    others: Mapping[str, Tensors] = {}  # and what they had before, which no kept recording can make again

    def arrays_for(self, checkpoint: str) -> Tensors | None:
        return {**self.computed, **self.others, self.checkpoint: self.arrays}.get(checkpoint)

    def suits(self, checkpoint: str) -> bool:
        return self.source is not None or self.arrays_for(checkpoint) is not None

    def after(self, earlier: "Record") -> "Record":
        """This voice in the place of an earlier one, so that no other checkpoint loses the name.

        Those that used the earlier recordings follow the new ones, if there are any. The rest keep theirs.
        """
        kept = dict(earlier.others)
        if not (self.source and earlier.source):
            kept |= {**earlier.computed, earlier.checkpoint: earlier.arrays}
        kept.pop(self.checkpoint, None)
        return self._replace(others=kept)


class UnreadableError(Exception):
    """The message completes the words "the file"."""


def dump(record: Record) -> bytes:
    header: dict[str, object] = {"format": FORMAT, "name": record.name, "checkpoint": record.checkpoint}
    folders = {"": record.arrays}
    for group in _GROUPS:
        header[group] = list(getattr(record, group))
        folders |= {f"{group}/{key}/": arrays for key, arrays in getattr(record, group).items()}
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        if record.source:
            header |= {"recordings": len(record.source.recordings), "options": dict(record.source.options)}
            if record.source.transcript:
                header["transcript"] = record.source.transcript
            for number, recording in enumerate(record.source.recordings):
                archive.writestr(f"recordings/{number}", recording)
        archive.writestr(_HEADER, json.dumps(header))
        for folder, arrays in folders.items():
            for name, array in arrays.items():
                with archive.open(f"{folder}{name}.npy", "w") as member:
                    is_text = np.asarray(array).dtype == object
                    np.save(member, array.astype(bytes) if is_text else array, allow_pickle=False)
    return data.getvalue()


def load(file: BinaryIO, recordings: bool) -> Record:
    """The archive's checksums catch damage. Format 1 is format 2 with `arrays` alone."""
    try:
        with zipfile.ZipFile(file) as archive:
            header = json.loads(archive.read(_HEADER))
            if header["format"] > FORMAT:
                raise UnreadableError(f"has format {header['format']}, which needs a newer Tritone")
            source = None
            if "recordings" in header:
                numbers = range(header["recordings"] if recordings else 0)
                files = tuple(archive.read(f"recordings/{number}") for number in numbers)
                source = Source(files, dict(header["options"]), str(header.get("transcript", "")))
            groups = (
                {key: _arrays(archive, f"{group}/{key}") for key in header.get(group, ())}
                for group in _GROUPS
            )
            return Record(
                str(header["name"]), str(header["checkpoint"]), _arrays(archive, ""), source, *groups
            )
    except UnreadableError:
        raise
    except Exception as error:  # zipfile and NumPy raise many kinds
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):  # not the content's fault
            raise
        raise UnreadableError("is damaged") from error


def _arrays(archive: zipfile.ZipFile, folder: str) -> Tensors:
    arrays = {
        member.rpartition("/")[2].removesuffix(".npy"): np.load(
            io.BytesIO(archive.read(member)), allow_pickle=False
        )
        for member in archive.namelist()
        if member.endswith(".npy") and member.rpartition("/")[0] == folder
    }
    return {
        name: array.astype(object) if array.dtype.kind == "S" else array for name, array in arrays.items()
    }
