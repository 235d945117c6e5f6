"""Telling checkpoints apart without reading them. Narrations in progress hold this value."""

import hashlib
from pathlib import Path

_BLOCKS, _BLOCK_BYTES = 16, 4096


def fingerprint(*folders: Path) -> str:
    """A hash of each config.json, and of blocks spread through each file of weights."""
    digest = hashlib.sha256()
    for folder in folders:
        digest.update((folder / "config.json").read_bytes())
        for path in sorted(folder.glob("model*.safetensors")) or sorted(folder.glob("pytorch_model*.bin")):
            size = path.stat().st_size
            with path.open("rb") as file:
                for block in range(_BLOCKS):
                    file.seek(size * block // _BLOCKS)
                    digest.update(file.read(_BLOCK_BYTES))
    return digest.hexdigest()[:16]
