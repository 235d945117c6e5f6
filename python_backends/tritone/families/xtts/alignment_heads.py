"""Which of a checkpoint's attention heads follow the text. They differ between checkpoints, and no list is
published, so they are found by how monotonic each is on a few sentences that the checkpoint speaks."""

import contextlib
import hashlib
import itertools
import json
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from tritone.core.errors import InvalidArgumentError
from tritone.core.home import home
from tritone.core.tensors import Array, Tensors
from tritone.families.xtts.alignment import monotonicity
from tritone.families.xtts.checkpoint import Checkpoint
from tritone.families.xtts.checkpoint.config import Config
from tritone.nn.decoder import Head

SENTENCES = (
    "The ferry was late, so we walked along the harbour wall.",
    "Would you bring a jug of water and six clean glasses?",
    "Nobody knew why the village clock had stopped at midnight.",
    "She folded the map, thanked the driver, and got off.",
)
_LEAST = 0.15  # of `monotonicity`. Random weights stay far below it.
_NEAR_BEST = 0.85  # a weaker head tends to look further ahead, and would blur the best one
_MOST_HEADS, _MOST_NAMED = 3, 8
_RECIPE = b"1"  # change it with the way of choosing, so that cached choices are made again


def every_head(checkpoint: Checkpoint) -> list[Head]:
    return list(itertools.product(range(checkpoint.config.layers), range(checkpoint.config.heads)))


def named(listing: str, checkpoint: Checkpoint) -> list[Head]:
    """From the parameter `alignment_heads`, such as "12:3,14:0"."""
    known = {f"{layer}:{head}": (layer, head) for layer, head in every_head(checkpoint)}
    names = listing.replace(",", " ").split()
    if unknown := [name for name in names if name not in known]:
        allowed = f"LAYER:HEAD, from 0:0 to {list(known)[-1]}"
        raise ValueError(f"the parameter alignment_heads lists {allowed}, not {unknown[0]!r}")
    if len(names) > _MOST_NAMED:
        raise ValueError(f"the parameter alignment_heads lists at most {_MOST_NAMED} heads")
    return [known[name] for name in dict.fromkeys(names)]


def of_request(inputs: Tensors, config: Config) -> tuple[Head, ...]:
    """From the input `attention_heads`, which has a row for each."""
    heads = tuple(map(tuple, inputs["attention_heads"].tolist())) if "attention_heads" in inputs else ()
    if len(heads) > _MOST_NAMED or not all(
        0 <= a < config.layers and 0 <= b < config.heads for a, b in heads
    ):
        raise InvalidArgumentError(
            f"attention_heads takes at most {_MOST_NAMED} rows, each a layer below {config.layers} "
            f"and a head below {config.heads}"
        )
    return heads


def choose(heads: list[Head], attentions: Iterable[Array]) -> list[Head]:
    """The best of `heads`, or none. Each sentence gives [heads, audio tokens, text tokens]."""
    scores = np.mean([monotonicity(attention) for attention in attentions], 0)
    least = max(_LEAST, _NEAR_BEST * scores.max())
    return [heads[index] for index in np.argsort(-scores)[:_MOST_HEADS] if scores[index] >= least]


def cached(checkpoint: Checkpoint, find: Callable[[], list[Head]]) -> list[Head]:
    """An earlier choice for these weights, or else that of `find`. The cache may be absent or read-only."""
    file = _cache_file(checkpoint)
    with contextlib.suppress(OSError, ValueError, TypeError):
        heads = [(int(layer), int(head)) for layer, head in json.loads(file.read_bytes())]
        if heads and set(heads) <= set(every_head(checkpoint)):
            return heads
    if heads := find():
        with contextlib.suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(heads))
    return heads


def _cache_file(checkpoint: Checkpoint) -> Path:
    """Named for a row of each layer's attention weights, which any fine-tuning changes."""
    digest, weights = hashlib.sha256(_RECIPE), checkpoint.weights()
    for name in sorted(name for name in weights if name.endswith("c_attn.weight")):
        digest.update(weights[name][0].detach().float().numpy().tobytes())
    return home() / "alignment-heads" / f"{digest.hexdigest()[:16]}.json"
