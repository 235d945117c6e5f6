"""The sizes of an attention layer. Configurations hold them, so this imports no torch."""

from typing import NamedTuple


class Heads(NamedTuple):
    """The numbers of query and KV heads, the head size, and RoPE's base and number of positions."""

    queries: int
    keys: int
    size: int
    theta: float
    positions: int
