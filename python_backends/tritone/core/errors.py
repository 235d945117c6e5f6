"""Errors that reach a caller.

Triton drops an error's status code in a call between models and on a gRPC stream. So each kind also has a
fixed label, which opens the message there. The client has the same labels.
"""


class TritoneError(Exception):
    """A failure whose message is fit to show to the caller."""

    code, label = "INTERNAL", "internal error: "

    def labelled(self) -> str:
        return self.label + "".join(self.args)


class InvalidArgumentError(TritoneError):
    code, label = "INVALID_ARG", "invalid argument: "


class TooLargeError(InvalidArgumentError):
    """An input is over a stated limit."""

    label = "invalid argument: too large: "


class NothingToSayError(InvalidArgumentError):
    """A text is not empty, but has only markup and punctuation."""

    label = "invalid argument: text has nothing to say"

    def __str__(self) -> str:
        return self.label.removeprefix(InvalidArgumentError.label)


class NotFoundError(TritoneError):
    code, label = "NOT_FOUND", "not found: "


class UnavailableError(TritoneError):
    code, label = "UNAVAILABLE", "unavailable: "


class BusyError(UnavailableError):
    """The queue is full."""

    label = "unavailable: busy: "


class CancelledError(TritoneError):
    code, label = "CANCELLED", "cancelled: "


class CheckpointError(TritoneError):
    """A model's files are missing, damaged or unsafe."""

    label = ""


def from_labelled(message: str) -> TritoneError | None:
    """The error whose `labelled` gave this message, if one did."""
    broad = InvalidArgumentError, NotFoundError, UnavailableError, CancelledError, TritoneError
    for kind in (TooLargeError, NothingToSayError, BusyError, *broad):
        if message.startswith(kind.label):
            return kind(message.removeprefix(kind.label))
    return None


def quoted(text: str, limit: int = 60) -> str:
    """A caller's text, made safe and short enough for an error message or a log line."""
    return ascii(text if len(text) <= limit else text[:limit] + "...")
