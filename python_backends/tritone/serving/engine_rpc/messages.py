"""The messages, and their form as a Triton request. The request parameter `KIND` says which one it is."""

import contextlib
import hashlib
import json
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError, quoted
from tritone.core.tensors import Array, Tensors
from tritone.engine.types import Deadline, Progress, State
from tritone.serving import halves

KIND, _DEADLINES, _SHARED, _TRACED = "engine_rpc", "deadlines", "shared", "traced"
# Stored configurations have no output for `Progress.queued`, so it travels above the state's bits, in ticks.
_STATE_BITS, _TICK_SECONDS, _MOST_TICKS = 4, 1e-4, 2**27 - 1
OVERFLOW = "generation overflowed: the input or the weights do not suit this precision; try a wider dtype"


class Shared(NamedTuple):
    """A large input that many requests have in common. It can be left out once the engine has seen it."""

    name: str
    digest: str

    @classmethod
    def of(cls, inputs: Tensors, name: str) -> "Shared":
        return cls(name, hashlib.sha256(np.ascontiguousarray(inputs[name]).data).hexdigest())


class Submit(NamedTuple):
    session: int
    jobs: list[int]  # an id for each job that `inputs` describe
    inputs: Tensors
    deadlines: list[Deadline]
    shared: Shared | None = None
    traced: bool = False  # asks for `Progress.queued`


class Poll(NamedTuple):
    session: int
    engine: int


class Cancel(NamedTuple):
    session: int
    engine: int
    jobs: list[int]


Message = Submit | Poll | Cancel


class Response(NamedTuple):
    engine: int  # the id of the instance that got the message
    progress: Sequence[tuple[int, Progress]] = ()  # by job


def encode(message: Message) -> tuple[Tensors, dict[str, str]]:
    """A request's inputs and parameters."""
    fields = message._asdict()
    inputs, parameters = fields.pop("inputs", {}), {KIND: type(message).__name__}
    if deadlines := fields.pop("deadlines", None):  # in seconds from now, since each host has its own clock
        now = time.monotonic()
        parameters[_DEADLINES] = json.dumps([(round(at - now, 3), live) for at, live in deadlines])
    if shared := fields.pop("shared", None):
        parameters[_SHARED] = " ".join(shared)
    if fields.pop("traced", False):
        parameters[_TRACED] = ""
    return inputs | {name: _ids(value) for name, value in fields.items()}, parameters


def decode(inputs: Tensors, parameters: Mapping[str, object]) -> Message | None:
    """None for a plain request."""

    def ids(name: str) -> list[int]:
        return list(tensors.required(inputs, name).tolist())

    match parameters.get(KIND):
        case None:
            return None
        case "Submit":
            name, _, digest = str(parameters.get(_SHARED, "")).partition(" ")
            deadlines, shared = _deadlines(parameters.get(_DEADLINES)), Shared(name, digest) if name else None
            return Submit(ids("session")[0], ids("jobs"), inputs, deadlines, shared, _TRACED in parameters)
        case "Poll":
            return Poll(ids("session")[0], ids("engine")[0])
        case "Cancel":
            return Cancel(ids("session")[0], ids("engine")[0], ids("jobs"))
        case other:
            raise InvalidArgumentError(f"{KIND} must be Submit, Poll or Cancel, not {quoted(str(other))}")


def encode_response(response: Response) -> Tensors:
    outputs = {"engine": _ids(response.engine)}
    if response.progress:
        jobs, parts = zip(*response.progress, strict=True)
        outputs |= {"jobs": _ids(jobs)} | pack(parts, compact=True)
    return outputs


def decode_response(outputs: Tensors) -> Response:
    progress = zip(outputs["jobs"].tolist(), _unpack(outputs), strict=True) if "jobs" in outputs else ()
    return Response(int(outputs["engine"][0]), list(progress))


def join(parts: Sequence[Progress]) -> Progress:
    tokens = np.concatenate([part.tokens for part in parts])
    latents, attention = _joined(part.latents for part in parts), _joined(part.attention for part in parts)
    return Progress(tokens, latents, parts[-1].state, attention=attention)


def _joined(parts: Iterable[Array | None]) -> Array | None:
    return np.concatenate(present) if (present := [part for part in parts if part is not None]) else None


def pack(parts: Sequence[Progress], compact: bool = False) -> Tensors:
    """Only Tritone's own models read the `compact` form."""
    outputs = {}
    if latents := [part.latents for part in parts if part.latents is not None]:
        outputs["latents"] = halves.pack(latents) if compact else np.concatenate(latents, dtype=np.float32)
    if attention := [part.attention for part in parts if part.attention is not None]:
        widths = [0 if part.attention is None else part.attention.shape[1] for part in parts]
        outputs["attention"] = np.concatenate(attention, axis=None)
        outputs["attention_widths"] = np.array(widths, np.int32)
    return outputs | {
        "tokens": np.concatenate([part.tokens for part in parts]),
        "lengths": tensors.lengths_of(part.tokens for part in parts),
        "states": np.array([_packed_state(part) for part in parts], np.int32),
    }


def _packed_state(part: Progress) -> int:
    if part.queued is None:
        return part.state
    return part.state | min(int(part.queued / _TICK_SECONDS) + 1, _MOST_TICKS) << _STATE_BITS


def _unpack(outputs: Tensors) -> Iterator[Progress]:
    start, weight, tokens, lengths = 0, 0, outputs["tokens"], outputs["lengths"].tolist()
    latents = halves.unpack(outputs["latents"]) if "latents" in outputs else None
    widths = outputs["attention_widths"].tolist() if "attention" in outputs else [0] * len(lengths)
    for length, state, width in zip(lengths, outputs["states"].tolist(), widths, strict=True):
        own = slice(start, start + length)
        ticks, state = divmod(state, 1 << _STATE_BITS)
        queued = ticks * _TICK_SECONDS if ticks else None
        attention = outputs["attention"][weight:][: length * width].reshape(length, width) if width else None
        yield Progress(
            tokens[own], None if latents is None else latents[own], State(state), queued, attention
        )
        start, weight = start + length, weight + length * width


def _deadlines(given: Any) -> list[Deadline]:
    now = time.monotonic()
    with contextlib.suppress(TypeError, ValueError):
        pairs = json.loads(given)
        if all(abs(seconds) < 1e9 for seconds, _ in pairs):
            return [Deadline(now + seconds, bool(live)) for seconds, live in pairs]
    raise InvalidArgumentError(f"{_DEADLINES} must be a JSON list of [seconds, live]")


def _ids(value: int | Sequence[int]) -> Array:
    return np.array(value, np.int64, ndmin=1)
