"""How one scheduler step's sequences are divided into passes, so that a new listener is heard soon."""

import math
from typing import NamedTuple

from tritone.engine.runners.tokens.sequences import Sequence

# The next step is queued while one runs, unless the batch is between these sizes. That keeps the device
# busy, but a new job waits longer, which matters where a step is long and the device has time to spare.
RUN_AHEAD_TO, RUN_AHEAD_FROM = 16, 192
# So few urgent newcomers get a quick pass of their own, before a batch with so much work that can wait.
_EXPRESS_MOST, _EXPRESS_BEFORE = 8, 32
# For this long after one came, such a batch's passes are short, because the next must wait for one to end.
_EXPECTING_SECONDS, _SHORT_STEPS = 1.0, 2


class Planned(NamedTuple):
    sequences: list[Sequence]
    steps: int
    opening: bool = False  # whether it is all that an idle engine has to do


class Planner:
    def __init__(self, tokens_per_step: int) -> None:
        self._steps, self._last_express = tokens_per_step, -math.inf
        self._second_express: set[str] = set()

    def passes(self, batch: list[Sequence], started: set[str], now: float) -> list[Planned]:
        """`started` names the sequences that are new in this step."""
        steps, newcomers = self._steps, [each for each in batch if each.urgent and each.name in started]
        first = min(steps, max((each.job.first_tokens or steps for each in newcomers), default=steps))
        again, self._second_express = self._second_express, set()
        if len(newcomers) > _EXPRESS_MOST or sum(not each.urgent for each in batch) < _EXPRESS_BEFORE:
            opening = bool(newcomers) and started.issuperset(each.name for each in batch)
            return [Planned(batch, first if opening else steps, opening)] if batch else []

        express = {each.name for each in newcomers}
        if express:
            self._last_express = now
        if len(batch) >= RUN_AHEAD_FROM:
            # After one express pass, the next tokens would be two long passes away, and the audio run out.
            self._second_express, express, first = express, express | again, steps
        elif now < self._last_express + _EXPECTING_SECONDS:
            steps = min(steps, _SHORT_STEPS)
        passes = (
            Planned([each for each in batch if each.name in express], first),
            Planned([each for each in batch if each.name not in express], steps),
        )
        return [each for each in passes if each.sequences]
