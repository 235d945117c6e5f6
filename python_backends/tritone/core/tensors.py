"""A request's tensors as NumPy arrays, and checked ways to read values from them."""

import secrets
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritone.core.errors import InvalidArgumentError, TooLargeError

Array = NDArray[Any]
Tensors = dict[str, Array]

# Far above any real activation, and far enough below float16's largest number.
LARGEST_ACTIVATION = 1000
MAX_SAMPLES = 500_000_000  # a gRPC message holds at most 2 GiB
MAX_SEQUENCES = 4096  # in one call to a stage; that many segments of prose make more than MAX_SAMPLES


def string(tensors: Tensors, name: str, default: str = "", longest: int | None = None) -> str:
    if name not in tensors:
        return default
    try:
        text = bytes(tensors[name][0]).decode("utf-8")
    except UnicodeDecodeError as error:
        raise InvalidArgumentError(f"{name} is not UTF-8: byte {error.start} is invalid") from None
    if longest is not None and len(text) > longest:
        raise TooLargeError(f"{name} has {len(text):,} characters; this model's limit is {longest:,}")
    return text


def strings(tensors: Tensors, name: str) -> list[str]:
    """Decode a BYTES tensor that another stage made. An absent one gives an empty list."""
    return [bytes(item).decode("utf-8") for item in tensors.get(name, ())]


def of_strings(texts: Iterable[str]) -> Array:
    return np.array([text.encode("utf-8") for text in texts], object)


def flag(tensors: Tensors, name: str, default: bool = False) -> bool:
    return bool(tensors[name][0]) if name in tensors else default


def integer(tensors: Tensors, name: str, default: int, low: int, high: int) -> int:
    value = int(tensors[name][0]) if name in tensors else default
    _check_range(name, value, low, high)
    return value


def real(tensors: Tensors, name: str, default: float, low: float, high: float) -> float:
    return reals(tensors, name, default, low, high)[0]


def reals(tensors: Tensors, name: str, default: float, low: float, high: float) -> list[float]:
    # Going through the shortest decimal gives back the 1.1 that the caller wrote, not float32's
    # 1.10000002, which can round a length down by one.
    values = [float(str(value)) for value in tensors.get(name, [default])]
    for value in values:
        _check_range(name, value, low, high)
    return values


def seed(tensors: Tensors) -> int:
    return int(tensors["seed"][0]) % 2**64 if "seed" in tensors else secrets.randbits(64)


def activations(tensors: Tensors, name: str, shape: tuple[int | None, ...]) -> Array:
    """A required tensor of moderate, finite numbers. `None` in `shape` allows any size."""
    array = required(tensors, name)
    if any(wanted not in (None, size) for wanted, size in zip(shape, array.shape, strict=True)):
        sizes = ", ".join("any" if size is None else str(size) for size in shape)
        raise InvalidArgumentError(f"{name} has shape {list(array.shape)}; this model needs [{sizes}]")
    if array.dtype == np.float16:  # which NumPy is slow to compare. Without a sign, its bits sort alike.
        largest = (array.view(np.uint16) & 0x7FFF).max(initial=0).view(np.float16)
    else:
        largest = np.maximum(-array.min(initial=0), array.max(initial=0))
    if not float(largest) <= LARGEST_ACTIVATION:
        raise InvalidArgumentError(f"{name} must hold finite numbers within +-{LARGEST_ACTIVATION}")
    return array


def pieces(tensors: Tensors, name: str, lengths_name: str, longest: int) -> list[Array]:
    """Split a tensor of packed sequences. Without lengths, it is one sequence."""
    array = required(tensors, name)
    lengths = tensors.get(lengths_name, np.array([len(array)]))
    if not len(lengths) or lengths.min() < 1 or lengths.max() > longest:
        raise InvalidArgumentError(f"each sequence in {name} must have a length from 1 to {longest}")
    if lengths.sum() != len(array):
        raise InvalidArgumentError(f"{lengths_name} adds up to {lengths.sum()}, but {name} has {len(array)}")
    return np.split(array, np.cumsum(lengths)[:-1])


def sequences(tensors: Tensors, name: str, lengths_name: str, longest: int) -> list[Array]:
    """As `pieces`, where each is work for a stage."""
    if (count := len(tensors.get(lengths_name, ()))) > MAX_SEQUENCES:
        raise TooLargeError(f"{name} has {count:,} segments; the limit for one call is {MAX_SEQUENCES:,}")
    return pieces(tensors, name, lengths_name, longest)


def token_sequences(tensors: Tensors, name: str, lengths_name: str, longest: int, vocab: int) -> list[Array]:
    found = sequences(tensors, name, lengths_name, longest)
    if tensors[name].min() < 0 or tensors[name].max() >= vocab:
        raise InvalidArgumentError(f"{name} must hold ids from 0 to {vocab - 1}")
    return found


def lengths_of(sequences: Iterable[Array]) -> Array:
    return np.array([len(sequence) for sequence in sequences], np.int32)


def required(tensors: Tensors, name: str) -> Array:
    if name not in tensors:
        raise InvalidArgumentError(f"{name} is required")
    return tensors[name]


def _check_range(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:  # also true of NaN
        raise InvalidArgumentError(f"{name} must be from {low} to {high}, not {value}")


def pick(tensors: Tensors, names: Iterable[str]) -> Tensors:
    return {name: tensors[name] for name in names if name in tensors}


def check_audio_length(samples: int) -> None:
    if samples > MAX_SAMPLES:
        raise TooLargeError(f"the audio is over one response's limit of {MAX_SAMPLES:,} samples; stream it")
