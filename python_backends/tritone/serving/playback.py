"""When a segment's audio is needed, and in chunks of what size."""

import time
from typing import NamedTuple

from tritone.serving.timeline import Timeline

_SLACK_SECONDS = 2.0  # how long work can yield to live streams, for each segment that plays before it
_LOW_BUFFER_SECONDS = 0.4  # this close to an underrun, a stream gets whatever audio is ready
_GROWTH = 3  # otherwise, a chunk is this many times all the audio sent so far


class Playback(NamedTuple):
    """One segment's place in its request."""

    timeline: Timeline
    number: int
    live: bool  # whether the client plays the audio as it comes

    @property
    def deadline(self) -> float:
        """When its next chunk is needed, by `time.monotonic`."""
        needed = self.timeline.underrun_at if self.live else time.monotonic() + _SLACK_SECONDS
        return needed + _SLACK_SECONDS * (self.number - self.timeline.segments)

    def wants(self, samples: int) -> bool:
        """Whether to send this much now, before the segment has ended. Large chunks cost less.

        It depends on load, so it is for a decoder whose audio is the same however it is cut.
        """
        if not self.live or self.number != self.timeline.segments:
            return False
        low = self.timeline.underrun_at - time.monotonic() < _LOW_BUFFER_SECONDS
        return low or samples >= _GROWTH * self.timeline.samples


def fixed_chunk_size(sent: int, largest: int) -> int:
    """Chunk sizes that double, whatever the load, for a decoder whose audio depends on how it is cut."""
    return min(max(sent, 1), largest)
