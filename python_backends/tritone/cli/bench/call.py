"""One request as its caller saw it, and as a player would have played it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

AUDIBLE = 0.01  # -40 dB of full scale


class Playback(NamedTuple):
    start: float
    end: float
    underrun: float  # seconds of silence between the two


@dataclass
class Call:
    """Times are in seconds from the end of the warm-up."""

    sent: float
    chunks: list[tuple[float, float]] = field(default_factory=list)  # arrival, and seconds of audio
    silence: float | None = None  # seconds of audio before the first audible sample
    error: str | None = None
    kind: str = ""  # of text, in a mixed load
    cancelled: bool = False  # by the caller; an empty last chunk says when

    @property
    def seconds(self) -> float:
        return sum(seconds for _, seconds in self.chunks)

    def cancel(self, now: float) -> None:
        self.cancelled = True
        self.chunks.append((now, 0))

    def find_audible(self, samples: np.ndarray, rate: int, full_scale: float = 1) -> None:
        """Takes a chunk's samples before the chunk is added."""
        if (loud := np.abs(samples) > AUDIBLE * full_scale).any():
            self.silence = self.seconds + int(loud.argmax()) / rate

    def playback(self, buffer: float) -> Playback:
        """For a player that waits for `buffer` seconds of audio, and then plays what it has."""
        chunks, buffered = iter(self.chunks), 0.0
        for start, seconds in chunks:  # noqa: B007
            if (buffered := buffered + seconds) >= buffer:
                break
        end, underrun = start + buffered, 0.0
        for arrival, seconds in chunks:
            underrun += max(0, arrival - end)
            end = max(end, arrival) + seconds
        return Playback(start, end, underrun)
