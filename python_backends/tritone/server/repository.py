"""The model repository that a tritonserver is given."""

import contextlib
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from tritone.server import configs

# Variables that the models need before they import anything. They share the cores, so no thread may spin.
STAGE_DEFAULTS = {"OMP_WAIT_POLICY": "PASSIVE", "TOKENIZERS_PARALLELISM": "false"}


@contextlib.contextmanager
def assembled(models: Mapping[str, Path], groups: Mapping[str, str] | None = None) -> Iterator[Path]:
    """A temporary repository of copies of these folders. A model in `groups` gets that placement.

    Tritonserver can be told which models to load only in its explicit mode, in which anyone who reaches it
    can also load code.
    """
    with tempfile.TemporaryDirectory(prefix="tritone-repository-") as scratch:
        for name, source in models.items():
            copy = _copy(source, Path(scratch, name))
            if groups and name in groups:
                configs.set_group(config := configs.read(source), groups[name])
                configs.write(copy, config, source)
        descriptor = os.open(scratch, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH)  # or systemd would clean it away after some days
            yield Path(scratch)
        finally:
            os.close(descriptor)


def _copy(source: Path, folder: Path) -> Path:
    """One that can be changed and moved, even if the installed package is read-only."""
    shutil.copytree(
        source, folder, copy_function=shutil.copyfile, ignore=shutil.ignore_patterns("__pycache__")
    )
    for each in (folder, *folder.glob("**/")):
        each.chmod(0o755)
    return folder


def loading(models: Iterable[str]) -> list[str]:
    """The flags with which tritonserver loads just these models."""
    return ["--model-control-mode=explicit", *(f"--load-model={model}" for model in models)]
