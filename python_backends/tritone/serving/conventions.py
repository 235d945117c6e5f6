"""The other ways in which Triton's callers say things: request parameters, timeouts and data URLs."""

import contextlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from tritone.audio import data_urls
from tritone.core.errors import InvalidArgumentError, quoted
from tritone.core.tensors import Array, Tensors

_NO_PARAMETERS = "{}"
# A type of config.pbtxt: NumPy's, the kinds of parameter that it takes, and those in words.
_TYPES: dict[str, tuple[type, tuple[type, ...], str]] = {
    "TYPE_BOOL": (np.bool_, (bool,), "true or false"),
    "TYPE_INT32": (np.int32, (int,), "a whole number of 32 bits"),
    "TYPE_INT64": (np.int64, (int,), "a whole number of 64 bits"),
    "TYPE_FP32": (np.float32, (int, float), "a number"),
    "TYPE_STRING": (object, (str,), "a string"),
}
_LISTS = ("reference_audio", "speed")  # inputs that can have several values, and for which one makes sense
# An ensemble hands its caller's parameters to every step, whose inputs of these names are not for callers.
# An entry model's `priority` never comes as a parameter: /generate makes it the input, and /infer keeps it.
_PRIVATE = ("session", "engine", "due", "describe", "choose_heads", "first_segment", "retry", "priority")


class Conventions:
    def __init__(self, config: Mapping[str, Any]) -> None:
        self._settings = {
            tensor["name"]: _TYPES[tensor["data_type"]]
            for tensor in config["input"]
            if tensor["optional"] and tensor["data_type"] in _TYPES and tensor["name"] not in _PRIVATE
            if tensor["dims"] == [1] or tensor["name"] in _LISTS
        }
        names = (tensor["name"] for tensor in config["input"])
        self._recordings = [name for name in names if name.endswith("_audio") or name == "audio_files"]

    def inputs(self, given: Tensors, parameters: str) -> Tensors:
        """With each parameter that is named as an absent input in its place, and data URLs decoded.

        Other parameters are left alone: they can be forwarded headers, or meant for another step.
        """
        inputs = dict(given)
        for name, value in _parsed(parameters).items():
            if name in self._settings and name not in given:
                inputs[name] = _tensor(name, value, *self._settings[name])
        for name in self._recordings:
            if name in inputs and any(map(data_urls.is_text, inputs[name])):
                files = [data_urls.recording(item, f"{name}[{n}]") for n, item in enumerate(inputs[name])]
                inputs[name] = np.array(files, object)
        return inputs


def timeout(microseconds: int, parameters: str) -> int:
    """In microseconds, or 0. Triton parses it for /infer and gRPC, but not for /generate."""
    value = microseconds or _parsed(parameters).get("timeout", 0)
    if type(value) is not int or value < 0:
        raise InvalidArgumentError(
            f"timeout must be a whole number of microseconds, not {quoted(str(value))}"
        )
    return value


def _parsed(parameters: str) -> dict[str, Any]:
    return {} if parameters == _NO_PARAMETERS else json.loads(parameters or _NO_PARAMETERS)


def _tensor(name: str, value: Any, dtype: type, kinds: tuple[type, ...], wanted: str) -> Array:
    with contextlib.suppress(ValueError, OverflowError), np.errstate(over="ignore"):
        if dtype is object and isinstance(value, str):
            return np.array([value.encode("utf-8", "surrogatepass")], object)
        # A forwarded header is always a string, and so is any number from a gRPC client without doubles.
        if type(number := json.loads(value[:100]) if isinstance(value, str) else value) in kinds:
            return np.array([number], dtype)
    raise InvalidArgumentError(f"the parameter {name} must be {wanted}, not {quoted(str(value))}")
