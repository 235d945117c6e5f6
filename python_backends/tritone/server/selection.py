"""A repository without the families that are off.

Tritonserver can be told which models to load only in its explicit mode, in which anyone who reaches it
can also load code. So it gets a folder of links instead, and its mode stays the operator's choice.
"""

import argparse
import compileall
import contextlib
import re
import tempfile
import threading
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from tritone.errors import InvalidArgumentError
from tritone.server.families import DEFAULT, FAMILIES
from tritone.server.repository import models_of

_FOLLOW_SECONDS = 0.2
_STEP = re.compile(r'model_name: "([^"]+)"')


def check(repository: Path, families: Collection[str], flags: Sequence[str] = ()) -> None:
    """A copy can be older than a family. Its models can have a prefix, or be only some of the family's."""
    if not repository.is_dir():
        raise InvalidArgumentError(f"the repository {repository} is not a folder")
    for family in families:
        if not (family in DEFAULT or any(repository.glob(f"*{family}*")) or _read(flags).model_repository):
            raise InvalidArgumentError(
                f"{repository} has no model of the family {family}: copy them from model_repository/"
            )


@contextlib.contextmanager
def selected(repository: Path, families: Collection[str], flags: Sequence[str] = ()) -> Iterator[Path]:
    """The folder for a tritonserver that is started with `flags`."""
    given = _read(flags)
    if given.model_control_mode.lower() == "poll":
        # Or the stubs would write this bytecode, which Triton would take for an edit and load them all again.
        for file in repository.glob("*/*/model.py"):
            compileall.compile_file(file, quiet=2)
    named = given.model_control_mode.lower() == "explicit" and "*" not in given.load_model
    if named or not left_out(repository, families):
        yield repository
        return
    with tempfile.TemporaryDirectory(prefix="tritone-repository-") as scratch:
        view, over = Path(scratch), threading.Event()

        def follow() -> None:  # an operator can add and remove models while the server runs
            while not over.wait(_FOLLOW_SECONDS):
                with contextlib.suppress(OSError):
                    _link(repository, families, view)

        _link(repository, families, view)
        follower = threading.Thread(target=follow, daemon=True)
        follower.start()
        try:
            yield view
        finally:
            over.set()
            follower.join()


def left_out(repository: Path, families: Collection[str]) -> list[str]:
    """Tritone's models there that are off. An operator's own model can have one of their names."""
    off = set(models_of(FAMILIES)) - set(models_of(families))
    return sorted(name for name in off if _is_ours(repository / name))


def _is_ours(model: Path) -> bool:
    """It runs Tritone's code, or is an ensemble of models that do."""
    config = model / "config.pbtxt"
    steps = _STEP.findall(config.read_text("utf-8", "replace")) if config.is_file() else []
    folders = [model, *(model.parent / step for step in steps)]
    files = (file for folder in folders for file in folder.glob("*/model.py"))
    return any(b"tritone.backends" in file.read_bytes() for file in files)


def _link(repository: Path, families: Collection[str], view: Path) -> None:
    wanted = {path.name for path in repository.iterdir()} - set(left_out(repository, families))
    linked = {path.name for path in view.iterdir()}
    for name in linked - wanted:
        (view / name).unlink()
    for name in wanted - linked:
        (view / name).symlink_to(repository.absolute() / name)


def _read(flags: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("tritonserver", add_help=False, allow_abbrev=False)
    parser.add_argument("--model-control-mode", default="none")
    parser.add_argument("--load-model", action="append", default=[])
    parser.add_argument("--model-repository", "--model-store")
    return parser.parse_known_args(flags)[0]
