"""One stored voice, and its file: a NumPy .npz archive of its arrays, with a JSON header."""

import io
import json
import zipfile
from typing import NamedTuple

import numpy as np

from tritone.core.tensors import Tensors

FORMAT = 1
_HEADER = "voice.json"


class Record(NamedTuple):
    name: str
    checkpoint: str  # the fingerprint of the weights that it was made for
    arrays: Tensors


class UnreadableError(Exception):
    """The message completes the words "the file"."""


def dump(record: Record) -> bytes:
    header = {"format": FORMAT, "name": record.name, "checkpoint": record.checkpoint}
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr(_HEADER, json.dumps(header))
        for name, array in record.arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array, allow_pickle=False)
    return data.getvalue()


def load(data: bytes) -> Record:
    """The archive's checksums catch damage."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            header = json.loads(archive.read(_HEADER))
            if header["format"] > FORMAT:
                raise UnreadableError(f"has format {header['format']}, which needs a newer Tritone")
            arrays = {
                name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
                for name in archive.namelist()
                if name != _HEADER
            }
            return Record(str(header["name"]), str(header["checkpoint"]), arrays)
    except UnreadableError:
        raise
    except Exception as error:  # zipfile and NumPy raise many kinds
        raise UnreadableError("is damaged") from error
