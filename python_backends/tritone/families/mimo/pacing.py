"""Where a stream is cut into chunks, and when the first are sent.

The cuts are fixed, so that the audio does not depend on load. Only the time of sending does.
"""

import itertools
from collections.abc import Iterator

_RUN = 5  # the model writes this many text tokens, then as many groups, and so on
_EARLY_CUTS = (3, 5, 7, 10, 15)  # in groups; a cut at the end of a run waits for no text
_CHUNK = 2 * _RUN
_SETTLED = 2 * _CHUNK  # after this many groups, a player has enough for whole chunks

_SLOWDOWN = 1.3  # that a stream should survive
_JITTER = 3  # positions by which a chunk may be late
_VOCODER_SECONDS = 0.04  # that it may also wait for the vocoder
_HORIZON = 40  # groups; a stream that keeps up this far gains on its player from there on


def cuts(held: int, earlier: int) -> Iterator[int]:
    """How many groups of a segment the vocoder has been given, at each chunk, from 0.

    `held` of them are lookahead. `earlier` is the number of groups in the segments before.
    """
    first = held + (1 if earlier < _SETTLED else _CHUNK)
    early = _EARLY_CUTS if earlier < _SETTLED else ()
    yield from (0, first)
    yield from (cut for cut in itertools.chain(early, itertools.count(_SETTLED, _CHUNK)) if cut > first)


def can_start(fed: int, held: int, group_seconds: float, position_seconds: float) -> bool:
    """Whether a player that starts with the audio of `fed` groups gets each later chunk in time.

    A stream too slow for that starts all the same, once it has a few seconds.
    """
    if fed - held >= _SETTLED - _RUN:
        return True
    for previous, cut in itertools.pairwise(cuts(held, 0)):
        wait = (_positions(cut) - _positions(fed) + _JITTER) * position_seconds * _SLOWDOWN
        if cut > fed and wait + _VOCODER_SECONDS > (previous - held) * group_seconds:
            return False
        if cut >= _HORIZON:
            break
    return True


def _positions(groups: int) -> int:
    """The length of a reply up to its last group."""
    return groups + -(-groups // _RUN) * _RUN
