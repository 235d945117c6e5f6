"""The sizes of attention layers and their stacks. Configurations hold them, so this imports no torch."""

from typing import NamedTuple


class Heads(NamedTuple):
    """The numbers of query and KV heads, the head size, and RoPE's base and number of positions."""

    queries: int
    keys: int
    size: int
    theta: float
    positions: int


class Stack(NamedTuple):
    """A transformer's sizes. `inner` is the width of its MLP, and `eps` is for its norms."""

    layers: int
    width: int
    heads: Heads
    inner: int
    eps: float
    qkv_bias: bool = True
