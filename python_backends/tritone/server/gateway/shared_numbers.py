"""Named numbers that forked workers add to, and that any of them can sum.

Each worker writes only to its own row of one anonymous mapping, so there is no lock for a dying worker to
hold. The next worker in that row goes on from its numbers.
"""

import collections
import mmap
from collections.abc import Iterable

_CELLS, _NAME_BYTES = 16384, 184  # in a row; pages that are never touched take no memory


class _Row:
    def __init__(self) -> None:
        self.numbers = memoryview(mmap.mmap(-1, 8 * (_CELLS + 1))).cast("d")  # the last counts the names
        self._names = mmap.mmap(-1, _CELLS * _NAME_BYTES)

    def names(self) -> list[str]:
        starts = range(0, int(self.numbers[-1]) * _NAME_BYTES, _NAME_BYTES)
        return [self._names[start : start + _NAME_BYTES].rstrip(b"\0").decode() for start in starts]

    def append(self, name: str) -> int:
        start = (cell := int(self.numbers[-1])) * _NAME_BYTES
        self._names[start : start + _NAME_BYTES] = name.encode().ljust(_NAME_BYTES, b"\0")
        self.numbers[-1] += 1
        return cell


class SharedNumbers:
    def __init__(self, rows: int, declared: Iterable[str]) -> None:
        """Make it before any fork. The `declared` names start at 0, and have the same cell in every row."""
        self._rows = [_Row() for _ in range(rows)]
        for name in declared:
            for row in self._rows:
                row.append(name)
        self.write_to(0)

    def write_to(self, row: int) -> None:
        self._own = self._rows[row]
        self._cells = {name: cell for cell, name in enumerate(self._own.names())}

    def add(self, name: str, change: float) -> None:
        if (cell := self._cells.get(name)) is None:
            cell = self._cells[name] = self._own.append(name)
        self._own.numbers[cell] += change

    def clear(self, row: int, declared: str) -> None:
        self._rows[row].numbers[self._cells[declared]] = 0

    def total(self, declared: str) -> float:
        cell = self._cells[declared]
        return sum(row.numbers[cell] for row in self._rows)

    def totals(self) -> dict[str, float]:
        totals = collections.defaultdict[str, float](float)
        for row in self._rows:
            for cell, name in enumerate(row.names()):
                totals[name] += row.numbers[cell]
        return totals
