"""An XTTS checkpoint's attention heads, and the cache of those that `serving.head_choice` chose."""

import contextlib
import hashlib
import json
from collections.abc import Callable
from pathlib import Path

from tritone.core.home import home
from tritone.families.xtts.checkpoint import Checkpoint
from tritone.nn.decoder import Head
from tritone.serving.head_choice import KnownHeads

_RECIPE = b"1"  # change it with the way of choosing, so that cached choices are made again


def known(checkpoint: Checkpoint) -> KnownHeads:
    return KnownHeads(checkpoint.config.layers, checkpoint.config.heads)


def every_head(checkpoint: Checkpoint) -> list[Head]:
    return known(checkpoint).every()


def named(listing: str, checkpoint: Checkpoint) -> list[Head]:
    return known(checkpoint).named(listing, "alignment_heads")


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
