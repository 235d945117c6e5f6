"""What a call can raise."""


class TritoneError(Exception):
    """The server could not answer. The message names the cause."""


class InvalidArgument(TritoneError):
    pass


class TooLarge(InvalidArgument):
    """The text, the pronunciations or the recordings are over one of the server's limits."""


class NothingToSay(InvalidArgument):
    """The text has only markup and punctuation."""


class NotFound(TritoneError):
    pass


class Unavailable(TritoneError):
    """The server cannot be reached, or is not ready, or the call timed out."""


class ModelMissing(Unavailable, NotFound):
    """The server does not have the model, which is no fault of the request's."""


class Busy(Unavailable):
    """The server's queue is full. Nothing was done: try again later, or on another server."""


class Cancelled(TritoneError):
    pass
