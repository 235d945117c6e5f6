"""The inputs by which a request describes a voice, whatever its family."""

import hashlib
from collections.abc import Iterable

import numpy as np

from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError, TooLargeError
from tritone.core.tensors import Tensors
from tritone.voices import MAX_REFERENCE_BYTES, MAX_REFERENCES
from tritone.voices.record import Source

# BLS sends no request that has no tensors, and an empty name means the default voice.
DEFAULT_VOICE = {"voice": tensors.of_strings([""])}


def references(inputs: Tensors) -> list[bytes]:
    files = [bytes(file) for file in inputs["reference_audio"]]
    if not 1 <= len(files) <= MAX_REFERENCES:
        kind = TooLargeError if files else InvalidArgumentError
        raise kind(f"reference_audio must hold 1 to {MAX_REFERENCES} files, not {len(files)}")
    if sum(map(len, files)) > MAX_REFERENCE_BYTES:
        raise TooLargeError(
            f"reference_audio is over the limit of {MAX_REFERENCE_BYTES >> 20} MiB; "
            "only the start of a recording is used, so send its first minute"
        )
    return files


def cache_key(inputs: Tensors, names: Iterable[str]) -> bytes:
    """Equal for two requests exactly when the inputs of these names are."""
    digest = hashlib.sha256()
    for name in filter(inputs.__contains__, names):
        array = inputs[name]
        parts = list(array) if array.dtype == object else [array.tobytes()]
        digest.update(repr((name, array.shape, [len(part) for part in parts])).encode())
        for part in parts:
            digest.update(part)
    return digest.digest()


def inputs_of(source: Source, names: Iterable[str]) -> Tensors:
    """The request that clones a stored voice again, with only the inputs that a family takes.

    Options that it lacks are the checkpoint's own.
    """
    inputs = {
        name: np.array([value], bool if isinstance(value, bool) else np.int32)
        for name, value in source.options.items()
    }
    inputs["reference_audio"] = np.array(source.recordings, object)
    if source.transcript:
        inputs["reference_text"] = tensors.of_strings([source.transcript])
    return tensors.pick(inputs, names)
