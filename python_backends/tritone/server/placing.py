"""Adding models to a repository that others own and that a server may be reading."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from tritone.core.errors import InvalidArgumentError

_MARKER = "tritone-export.json"  # a folder that has this file may be replaced, whatever its format


@contextlib.contextmanager
def staged(folder: Path, names: Sequence[str], replace: bool) -> Iterator[Path]:
    """A place to write the models `names`. They then move into `folder`, each one whole, and all or none."""
    _check_free(folder, names, replace)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(
        prefix=".tritone-export-", dir=_staging_parent(folder.resolve())
    ) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        new.mkdir()
        old.mkdir()
        yield new
        _check_free(folder, names, replace)  # packing can take minutes
        with contextlib.ExitStack() as undo:
            for name in names:
                (new / name / _MARKER).write_text('{"format": 1}\n', "utf-8")
                if replace and (folder / name).exists():
                    undo.callback((folder / name).rename(old / name).rename, folder / name)
                undo.callback((new / name).rename(folder / name).rename, new / name)
            undo.pop_all()


def exported(folder: Path) -> list[str]:
    """The models that earlier exports put in `folder`."""
    return sorted(marker.parent.name for marker in folder.glob(f"*/{_MARKER}"))


def _check_free(folder: Path, names: Sequence[str], replace: bool) -> None:
    taken = [folder / name for name in names if os.path.lexists(folder / name)]
    for path in taken:
        if path.is_symlink() or not (path / _MARKER).is_file():
            raise InvalidArgumentError(f"{path} exists, and is not from an export: choose another --prefix")
    if taken and not replace:
        raise InvalidArgumentError(
            f"{taken[0]} is from an earlier export: give --replace, or choose another --prefix"
        )


def _staging_parent(folder: Path) -> Path:
    """Outside `folder` if things can be moved in from there: Triton takes even hidden folders for models."""
    try:
        with tempfile.TemporaryDirectory(prefix=".tritone-export-", dir=folder.parent) as outside:
            probe = Path(outside, Path(outside).name)
            probe.touch()
            probe.rename(folder / probe.name).unlink()
    except OSError:
        return folder
    return folder.parent
