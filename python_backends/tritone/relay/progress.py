"""Jobs' progress as tensors, both ways."""

from collections.abc import Iterator

import numpy as np

from tritone.engine.types import Progress, State
from tritone.tensors import Tensors, lengths_of

OUTPUTS = ("tokens", "lengths", "states")  # and `latents`, from a model that gives them


def join(parts: list[Progress]) -> Progress:
    latents = [part.latents for part in parts if part.latents is not None]
    tokens = np.concatenate([part.tokens for part in parts])
    return Progress(tokens, np.concatenate(latents) if latents else None, parts[-1].state)


def pack(progress: list[Progress]) -> Tensors:
    tokens, latents, _ = join(progress)
    return ({} if latents is None else {"latents": latents}) | {
        "tokens": tokens,
        "lengths": lengths_of(part.tokens for part in progress),
        "states": np.array([part.state for part in progress], np.int32),
    }


def unpack(outputs: Tensors) -> Iterator[Progress]:
    start = 0
    for length, state in zip(outputs["lengths"].tolist(), outputs["states"].tolist(), strict=True):
        own = slice(start, start + length)
        latents = outputs["latents"][own] if "latents" in outputs else None
        yield Progress(outputs["tokens"][own], latents, State(state))
        start += length
