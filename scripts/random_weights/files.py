"""A checkpoint's files, as transformers writes them."""

import json
from pathlib import Path

from safetensors.torch import save_file

from random_weights.initializer import Tensors


def save(tensors: Tensors, file: Path) -> None:
    save_file({name: tensor.cpu() for name, tensor in tensors.items()}, file, {"format": "pt"})


def write_json(file: Path, value: object) -> None:
    file.write_text(json.dumps(value, indent=2))
