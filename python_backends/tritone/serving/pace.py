"""How long a recurring wait has lately been, at its worst."""

import time

_HALF_LIFE_SECONDS = 3


class RecentPeak:
    def __init__(self) -> None:
        self._peak = self._seen_at = 0.0

    @property
    def seconds(self) -> float:
        return self._peak * 0.5 ** ((time.monotonic() - self._seen_at) / _HALF_LIFE_SECONDS)

    def observe(self, seconds: float) -> None:
        if seconds > self.seconds:
            self._peak, self._seen_at = seconds, time.monotonic()
