"""Which voices suit a checkpoint. Stored voices hold this value, so its recipe must never change."""

import hashlib
from collections.abc import Iterable

import torch

_SAMPLES = 256


def fingerprint_of(matrices: Iterable[torch.Tensor]) -> str:
    """Reads the start of each, in half precision: the same for every layout and file name."""
    digest = hashlib.sha256()
    for matrix in matrices:
        digest.update(matrix.detach().flatten()[:_SAMPLES].to(torch.float16).numpy().tobytes())
    return digest.hexdigest()[:16]
