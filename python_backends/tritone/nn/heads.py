"""The sizes of an attention layer. Configurations hold them, so this imports no torch."""

from typing import NamedTuple


class Heads(NamedTuple):
    """Of attention with rotary positions."""

    queries: int
    keys: int
    size: int
    theta: float
    positions: int
