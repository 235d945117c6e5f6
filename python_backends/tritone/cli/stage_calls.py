"""Calls to any of a server's models with plain tensors, for the commands that look at single stages."""

import contextlib
from collections.abc import Iterator

import numpy as np
import tritonclient.grpc as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tritone.core.tensors import Array, Tensors
from tritone.families.base import Call
from tritone_client import TritoneError


@contextlib.contextmanager
def calling(url: str, prefix: str = "") -> Iterator[Call]:
    def call(model: str, inputs: Tensors) -> Tensors:
        try:
            result = client.infer(prefix + model, as_inputs(inputs))
        except InferenceServerException as error:
            raise TritoneError(f"{prefix}{model}: {error.message()}") from None
        return {output.name: result.as_numpy(output.name) for output in result.get_response().outputs}

    with triton.InferenceServerClient(url) as client:
        yield call


def as_inputs(inputs: Tensors) -> list[triton.InferInput]:
    return [
        triton.InferInput(name, array.shape, np_to_triton_dtype(array.dtype)).set_data_from_numpy(array)
        for name, array in inputs.items()
    ]


def as_tensors(**values: str | bytes | int | Array) -> Tensors:
    def tensor(value: str | bytes | int | Array) -> Array:
        if isinstance(value, str | bytes):
            return np.array([value.encode() if isinstance(value, str) else value], object)
        return np.array([value], np.int32) if isinstance(value, int) else value

    return {name: tensor(value) for name, value in values.items()}


def voice_input(voice: str | bytes) -> Tensors:
    """For a name or a recording."""
    if isinstance(voice, bytes):
        return as_tensors(reference_audio=voice)
    return as_tensors(voice=voice) if voice else {}
