"""A signal that arrives in blocks of any size, and is never held whole."""

from collections.abc import Iterable, Iterator

import numpy as np

from tritone.core.tensors import Array


def overlapping(blocks: Iterable[Array], step: int, overlap: int) -> Iterator[tuple[Array, bool]]:
    """Windows of `step + overlap` samples, `step` apart, and whether each is the last, which may be short."""
    held: list[Array] = []
    count = 0
    for block in blocks:
        held.append(block)
        count += len(block)
        if count > step + overlap:
            held = [np.concatenate(held)]
            while count > step + overlap:
                yield held[0][: step + overlap], False
                held, count = [held[0][step:]], count - step
    yield np.concatenate(held), True


def reflected(blocks: Iterable[Array], width: int) -> Iterator[Array]:
    """Reflection padding of `width` samples at both ends. The signal must be longer than that."""
    tail, begun = np.empty(0, np.float32), False
    for block in blocks:
        tail = np.concatenate([tail, block])
        if len(tail) > width:
            if not begun:
                yield tail[width:0:-1]
            yield tail[: -width - 1]
            tail, begun = tail[-width - 1 :], True
    yield np.concatenate([tail, tail[-2::-1]])
