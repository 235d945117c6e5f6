"""Triton's failures as the client's errors."""

import contextlib
import re
from collections.abc import Iterator

import grpc

from tritone_client import errors

_STATUSES = {
    grpc.StatusCode.INVALID_ARGUMENT: errors.InvalidArgument,
    grpc.StatusCode.NOT_FOUND: errors.ModelMissing,
    grpc.StatusCode.UNAVAILABLE: errors.Unavailable,
    grpc.StatusCode.DEADLINE_EXCEEDED: errors.Unavailable,
    grpc.StatusCode.CANCELLED: errors.Cancelled,
}
# A stream's error has no status, and no status is as narrow as these kinds. So a fixed label opens each
# message, and stands in for a code. Narrower kinds come first.
_LABELS = {
    "invalid argument: too large": errors.TooLarge,
    "invalid argument: text has nothing to say": errors.NothingToSay,
    "unavailable: busy": errors.Busy,
    "invalid argument": errors.InvalidArgument,
    "not found": errors.NotFound,
    "unavailable": errors.Unavailable,
    "cancelled": errors.Cancelled,
    # Triton's own.
    "Request for unknown model": errors.ModelMissing,
    "Server is stopping": errors.Unavailable,
    "Exceeds maximum queue size": errors.Busy,
}
_ORIGIN = re.compile(r"^(in ensemble '[^']*', |\[request id: [^]]*\] )+")  # which Triton may put first
_DEAD_PROCESS = re.compile(r"(Failed to process the request.*)?Stub process .*is not healthy")
_FAILED_WRITE = "Internal error from Core"  # asyncio gRPC's status if a stream ends in the middle of a write


def of_message(
    message: str, otherwise: type[errors.TritoneError] = errors.TritoneError
) -> errors.TritoneError:
    cause = _ORIGIN.sub("", message)
    if _DEAD_PROCESS.match(cause):  # Triton calls this an internal error
        return errors.Unavailable(message)
    return next((kind for label, kind in _LABELS.items() if cause.startswith(label)), otherwise)(message)


@contextlib.contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as error:
        if error.details() == _FAILED_WRITE:
            raise errors.Unavailable("the stream was broken off while a request was being sent") from None
        raise of_message(error.details() or "", _STATUSES.get(error.code(), errors.TritoneError)) from None


def cut_short() -> errors.TritoneError:
    return errors.Unavailable("the stream ended before its last chunk")
