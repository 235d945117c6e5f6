"""Installs a family's reference code on top of this environment, and fills its models."""

import functools
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from safetensors.torch import load_file

ROOT = Path(__file__).resolve().parents[2]


@functools.cache
def packages(family: str) -> Path:
    """The folder that holds the oracles, which are installed on first use."""
    if ready := os.environ.get(f"TRITONE_TEST_{family.upper()}_ORACLE"):
        return Path(ready).resolve()
    venv = ROOT / f".venv-{family}"
    venv.mkdir(exist_ok=True)
    with FileLock(venv / "installing"):
        subprocess.run(
            [ROOT / "scripts/sync-env", venv, Path(__file__).with_name(f"{family}.lock")], check=True
        )
    return next(venv.glob("lib/*/site-packages"))


def built(build: Callable[[], Any], folder: Path, dtype: torch.dtype, device: str) -> Any:
    """Loaded strictly, so that a name or a shape that the reference lacks is an error."""
    from transformers.initialization import no_init_weights

    usual = torch.get_default_dtype()
    torch.set_default_dtype(dtype)
    try:
        with torch.device(device), no_init_weights():
            model = build()
    finally:
        torch.set_default_dtype(usual)
    tensors: dict[str, torch.Tensor] = {}
    for file in folder.glob("*.safetensors"):
        tensors |= load_file(file, device=str(device))
    model.load_state_dict({name: tensor.to(dtype) for name, tensor in tensors.items()}, assign=True)
    return model.eval().requires_grad_(False)
