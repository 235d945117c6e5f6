"""Finding a model on disk or on the Hugging Face hub."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tritone.core.errors import CheckpointError
from tritone.core.home import home

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def is_hub_id(ref: str) -> bool:
    return bool(_HUB_ID.fullmatch(ref)) and not Path(ref).exists()


def fetch(ref: str, patterns: list[str], revision: str | None = None) -> Path:
    """A local path for `ref`. A hub model's files that match `patterns` are downloaded once."""
    if not is_hub_id(ref):
        path = Path(ref).expanduser()
        if not path.exists():
            raise CheckpointError(f"model {ref!r} is neither a path that exists nor a hub id like owner/name")
        return path.absolute()

    from huggingface_hub import snapshot_download

    try:
        return Path(
            snapshot_download(ref, revision=revision, allow_patterns=patterns, cache_dir=home() / "models")
        )
    except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
        reason = str(error).strip().partition("\n")[0]
        raise CheckpointError(f"model {ref!r} is not a folder, and its download failed: {reason}") from error


def file_names(ref: str) -> list[str]:
    """All that a hub model holds. `fetch` has recorded it, so this also works offline."""
    from huggingface_hub import get_cached_repo_tree

    return [file.path for file in get_cached_repo_tree(ref, cache_dir=home() / "models")]


def fetch_transformers(ref: str, also: Sequence[str] = ()) -> Path:
    """The folder of a model in the layout of `transformers`, with its weights in one format only."""
    for weights in ("model*.safetensors", "pytorch_model*.bin"):
        folder = fetch(ref, ["*.json", "merges.txt", weights, *also])
        if any(folder.glob(weights)):
            return folder
    raise CheckpointError(f"model {ref!r} has neither model.safetensors nor pytorch_model.bin, nor shards")


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        raise CheckpointError(f"{path} is missing") from None
    except (ValueError, TypeError) as error:
        raise CheckpointError(f"{path} is not a JSON object: {error}") from None
