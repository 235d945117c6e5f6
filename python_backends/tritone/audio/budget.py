"""How much decoding one request may cause. A file's size says little: silence compresses to nothing."""

import math
from typing import Self

from tritone.core.errors import CancelledError, TooLargeError

MAX_SAMPLES = 3_000_000_000  # of all channels together: four hours of stereo at 96 kHz
_LEAST_BLOCK = 1024  # samples; a smaller block takes as long


class Heavy(Exception):
    """The work is more than was expected, so it belongs where it holds up no short work."""


class Budget:
    """A context manager: after leaving it, a thread that is still decoding stops at its next block."""

    def __init__(self, most: int = MAX_SAMPLES) -> None:
        self._most, self._spent, self._closed = most, 0, False
        self._heavy_at = math.inf

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True

    def expect(self, samples: float) -> None:
        """Have `spend` raise `Heavy` after this many more."""
        self._heavy_at = self._spent + samples

    def spend(self, samples: int, name: str) -> None:
        """Count a block of the file `name`."""
        self._spent += max(samples, _LEAST_BLOCK)
        if self._closed:
            raise CancelledError("the caller has left")
        if self._spent > self._most:
            raise TooLargeError(
                f"{name} takes the request over the limit of {self._most:,} decoded samples; "
                "convert the recordings to mono at 48 kHz or less"
            )
        if self._spent > self._heavy_at:
            raise Heavy
