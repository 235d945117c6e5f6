"""How much audio one request may make. Triton keeps all of it until the request ends, even in a stream."""

from collections.abc import Callable

from tritone.core import tensors
from tritone.core.errors import TooLargeError
from tritone.core.tensors import Tensors
from tritone.text.types import Segment

# Of audio whose length the request dictates, by pauses and `min_tokens`.
SPARE_SECONDS, SECONDS_PER_CHARACTER = 600, 0.25
_FASTEST_SECONDS_PER_CHARACTER = 0.04
_SLOW_CHARACTERS_PER_SECOND = 10


def default_seconds(max_characters: int, sample_rate: int) -> int:
    """What one response can hold, or more where the model takes a longer text than that."""
    return max(tensors.MAX_SAMPLES // sample_rate, max_characters // _SLOW_CHARACTERS_PER_SECOND)


def check_dictated(seconds: float, characters: int) -> None:
    if seconds > SPARE_SECONDS + SECONDS_PER_CHARACTER * characters:
        raise TooLargeError(
            f"pauses and min_tokens ask for {seconds:,.0f} s of audio; the limit is {SPARE_SECONDS} s, "
            f"and {SECONDS_PER_CHARACTER} s more for each character that is spoken"
        )


class Allowance:
    def __init__(self, inputs: Tensors, sample_rate: int) -> None:
        self._inputs, self._rate = inputs, sample_rate
        self.most_seconds = tensors.MAX_SAMPLES // sample_rate
        self._dictated, self._expected, self._characters, self._samples = 0.0, 0.0, 0, 0
        self.applies = True  # not while the caller takes the audio in turns

    def plan(self, segments: list[Segment], least_seconds: Callable[[Segment], float]) -> None:
        """Refuse before any work what is sure to be too much."""
        pace = _FASTEST_SECONDS_PER_CHARACTER / float(self._inputs.get("speed", [1])[0])
        pace *= "max_tokens" not in self._inputs
        for segment in segments:
            pauses, least = segment.pause_before + segment.pause, least_seconds(segment)
            self._dictated += pauses + least
            self._expected += pauses + max(least, pace * len(segment.reading) / segment.rate)
            self._characters += len(segment.reading)
        if self.applies:
            check_dictated(self._dictated, self._characters)
            self._check(self._expected)

    def spend(self, samples: int) -> None:
        if self.applies:
            self._samples += samples
            self._check(self._samples / self._rate)

    def _check(self, seconds: float) -> None:
        if seconds > self.most_seconds:
            raise TooLargeError(
                f"the audio is over one request's limit of {self.most_seconds:,} s; "
                "split the text, or take the audio in turns from a live model"
            )
