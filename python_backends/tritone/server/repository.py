"""The model repository that a tritonserver is given."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from tritone.server import configs

# Variables that the models need before they import anything. They share the cores, so no thread may spin.
STAGE_DEFAULTS = {"OMP_WAIT_POLICY": "PASSIVE", "TOKENIZERS_PARALLELISM": "false"}


@contextlib.contextmanager
def assembled(models: Mapping[str, Path], groups: Mapping[str, str] | None = None) -> Iterator[Path]:
    """A temporary repository of links to these folders. A model in `groups` is a copy, with that placement.

    Tritonserver can be told which models to load only in its explicit mode, in which anyone who reaches it
    can also load code.
    """
    with tempfile.TemporaryDirectory(prefix="tritone-repository-") as scratch:
        for name, source in models.items():
            if groups and name in groups:
                configs.set_group(config := configs.read(source), groups[name])
                configs.write(shutil.copytree(source, Path(scratch, name)), config, source)
            else:
                Path(scratch, name).symlink_to(source.absolute())
        yield Path(scratch)


def loading(models: Iterable[str]) -> list[str]:
    """The flags with which tritonserver loads just these models."""
    return ["--model-control-mode=explicit", *(f"--load-model={model}" for model in models)]
