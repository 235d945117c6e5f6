"""Which of a checkpoint's attention heads follow the text. They differ between checkpoints, and no list is
published, so they are found by how monotonic each is on a few sentences that the checkpoint speaks."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tritone.core.errors import InvalidArgumentError
from tritone.core.tensors import Array, Tensors
from tritone.nn.decoder import Head
from tritone.serving.alignment import monotonicity

SENTENCES = (
    "The ferry was late, so we walked along the harbour wall.",
    "Would you bring a jug of water and six clean glasses?",
    "Nobody knew why the village clock had stopped at midnight.",
    "She folded the map, thanked the driver, and got off.",
)
_LEAST = 0.15  # of `monotonicity`. Random weights stay far below it.
_NEAR_BEST = 0.85  # a weaker head tends to look further ahead, and would blur the best one
_MOST_HEADS, _MOST_NAMED = 3, 8


class KnownHeads(NamedTuple):
    """Those that a checkpoint has."""

    layers: int
    heads: int  # in each

    def every(self) -> list[Head]:
        return list(itertools.product(range(self.layers), range(self.heads)))

    def named(self, listing: str, parameter: str) -> list[Head]:
        """From the value of a model's `parameter`, such as "12:3,14:0"."""
        known = {f"{layer}:{head}": (layer, head) for layer, head in self.every()}
        names = listing.replace(",", " ").split()
        if unknown := [name for name in names if name not in known]:
            allowed = f"LAYER:HEAD, from 0:0 to {list(known)[-1]}"
            raise ValueError(f"the parameter {parameter} lists {allowed}, not {unknown[0]!r}")
        if len(names) > _MOST_NAMED:
            raise ValueError(f"the parameter {parameter} lists at most {_MOST_NAMED} heads")
        return [known[name] for name in dict.fromkeys(names)]

    def of_request(self, inputs: Tensors) -> tuple[Head, ...]:
        """From the input `attention_heads`, which has a row for each."""
        heads = tuple(map(tuple, inputs["attention_heads"].tolist())) if "attention_heads" in inputs else ()
        if len(heads) > _MOST_NAMED or not all(
            0 <= a < self.layers and 0 <= b < self.heads for a, b in heads
        ):
            raise InvalidArgumentError(
                f"attention_heads takes at most {_MOST_NAMED} rows, each a layer below {self.layers} "
                f"and a head below {self.heads}"
            )
        return heads


def choose(heads: list[Head], attentions: Iterable[Array]) -> list[Head]:
    """The best of `heads`, or none. Each sentence gives [heads, audio tokens, text tokens]."""
    scores = np.mean([monotonicity(attention) for attention in attentions], 0)
    least = max(_LEAST, _NEAR_BEST * scores.max())
    return [heads[index] for index in np.argsort(-scores)[:_MOST_HEADS] if scores[index] >= least]
