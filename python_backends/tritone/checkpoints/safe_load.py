"""Reading weight files without running anything that they contain."""

import pickle
import zipfile
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch

from tritone.core.errors import CheckpointError

# What training scripts leave beside the weights: configuration objects, counters and losses.
_IGNORED_NAMES = (
    *("TTS.", "trainer.", "coqpit.", "numpy.", "pathlib."),
    *("collections.defaultdict", "builtins.dict", "builtins.list", "builtins.int", "builtins.float"),
)


class _Inert:
    """Stands in for a pickled class or function, and forgets whatever it is given."""

    def __init__(self, *args: Any, **kwargs: Any) -> None: ...

    def __setstate__(self, state: Any) -> None: ...


def load(path: Path) -> Any:
    """Tensors are mapped rather than read, so that a stage pays only for those that it uses."""
    with path.open("rb") as file:
        alias = f"/proc/self/fd/{file.fileno()}"  # under Triton, native code cannot open non-ASCII paths
        try:
            if path.suffix == ".safetensors":
                return safetensors.torch.load_file(alias)
            if not zipfile.is_zipfile(file):
                raise CheckpointError(f"{path} is not a complete PyTorch checkpoint")
            names = torch.serialization.get_unsafe_globals_in_checkpoint(alias)
            if unknown := sorted(name for name in names if not name.startswith(_IGNORED_NAMES)):
                raise CheckpointError(f"{path} is refused: unpickling it would run {', '.join(unknown)}")
            with torch.serialization.safe_globals([(type(name, (_Inert,), {}), name) for name in names]):
                return torch.load(alias, map_location="cpu", weights_only=True, mmap=True)
        except (pickle.UnpicklingError, safetensors.SafetensorError, RuntimeError, ValueError) as error:
            raise CheckpointError(f"{path} cannot be read as weights: {error}") from error
