"""The installed packages as an execution environment for Triton's Python backend.

The interpreter is not packed: Triton's stub is linked to its own. Nothing holds an absolute path or a
symbolic link, so the result can be moved and mounted anywhere.
"""

import os
import re
import shutil
import sysconfig
from importlib import metadata
from importlib.util import cache_from_source
from pathlib import Path

import tritone
from tritone.core.errors import UnavailableError

# Triton 2.51 runs this. Later releases only check that it exists, and set PATH in the same way.
_ACTIVATE = """export PATH="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd):$PATH"
unset PYTHONHOME
"""
# The stub takes its packages from beside the first python3 on PATH. vLLM's workers also run it.
_PYTHON = """#!/usr/bin/env bash
exec -a "$0" "$(python{version} -I -c 'import sys; print(sys.executable)')" "$@"
"""
# Bytecode written into a model's folder would make a server that polls reload the model.
# PYTHONPATH moves to the end, because in NVIDIA's image it leads to another numpy.
_SITE = (
    "import os, site, sys; sys.dont_write_bytecode = True; "
    "site.addsitedir(os.path.join(sys.prefix, {packages!r})); "
    'sys.path.sort(key=[*map(os.path.abspath, os.getenv("PYTHONPATH", "").split(":"))].__contains__)\n'
)


def write_environment(folder: Path, packages: Path) -> None:
    """A virtual environment of four small files, which sees `packages` and none of the machine's own."""
    version = sysconfig.get_python_version()
    site = _SITE.format(packages=os.path.relpath(packages, folder))
    files = {
        "pyvenv.cfg": "include-system-site-packages = false\n",
        "bin/activate": _ACTIVATE,
        "bin/python3": _PYTHON.format(version=version),
        f"lib/python{version}/site-packages/tritone.pth": site,
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    (folder / "bin/python3").chmod(0o755)


def packages_of(folder: Path) -> Path | None:
    """The packages that the environment `folder` sees, relative to it, if `write_environment` made it."""
    for file in folder.glob("lib/*/site-packages/tritone.pth"):
        if found := re.search(r"sys\.prefix, '(.+)'", file.read_text("utf-8")):
            return Path(found[1])
    return None


def copy_packages(folder: Path) -> None:
    """Tritone and all that its server needs, exactly as they are installed."""
    own, *others = _needed()
    shutil.copytree(Path(tritone.__file__).parent, folder / "tritone")  # an editable install lists no files
    for file in own.files or ():
        if file.name in ("METADATA", "entry_points.txt"):  # vLLM finds its plugins there
            _link(Path(file.locate()), folder / file)
    for distribution in others:
        if distribution.files is None:
            raise UnavailableError(f"{distribution.name} has no list of its files: install it with pip or uv")
        for file in distribution.files:
            if file.parts[0] != ".." and "__pycache__" not in file.parts:
                source = Path(file.locate())
                _link(source, folder / file)
                if file.suffix == ".py" and (compiled := Path(cache_from_source(str(source)))).exists():
                    _link(compiled, Path(cache_from_source(str(folder / file))))


def _needed() -> list[metadata.Distribution]:
    """The distributions to pack: Tritone first, then its dependencies and any that add a family."""
    found: dict[str, metadata.Distribution] = {}
    plugins = {entry.dist.name for entry in metadata.entry_points(group="tritone.families") if entry.dist}
    wanted, seen = [*((name, "") for name in sorted(plugins)), ("tritone", "server")], set()
    try:
        metadata.distribution("vllm")  # which brings `packaging`
        from packaging.requirements import Requirement

        while wanted:
            if (entry := wanted.pop()) in seen:
                continue
            seen.add(entry)
            distribution = metadata.distribution(entry[0])
            found[distribution.name] = distribution
            for needed in map(Requirement, distribution.requires or ()):
                if not needed.marker or needed.marker.evaluate({"extra": entry[1]}):
                    wanted += [(needed.name, extra) for extra in needed.extras or [""]]
    except metadata.PackageNotFoundError as error:
        raise UnavailableError(
            f"{error.name} is not installed, so it cannot be packed: install Tritone's `server` extra"
        ) from None
    return list(found.values())


def _link(source: Path, target: Path) -> None:
    """A hard link where that is possible, since the files come to gigabytes."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.hardlink_to(source.resolve())
    except FileExistsError:  # two packages can list one file
        pass
    except OSError:
        shutil.copy2(source, target)  # with its time, or its bytecode would count as stale
