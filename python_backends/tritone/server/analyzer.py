"""Where perf_analyzer comes from: the machine's own, or NVIDIA's build in a wheel of tritonclient."""

import shutil
import sys
import tempfile
from pathlib import Path

import filelock

from tritone.core.home import home
from tritone.server import binary, wheels

# The last release whose wheel has the program. The package `perf-analyzer` 0.1.0 is empty.
_WHEEL = "tritonclient==2.51.0"
_WHEEL_SHA256 = "c485bb0123bdf310f90bc8b03d3489b28df2ffed55b30c7eee0b795b48113d52"
_PROGRAM = "tritonclient-2.51.0.data/data/bin/perf_analyzer"
# It needs two libraries that its wheel lacks. The server's wheel has them, under names with a hash.
_LIBRARIES = {"libb64.so.0d": "libb64-*", "libcudart.so.12": "libcudart-*"}


def find() -> binary.Binary:
    if installed := shutil.which("perf_analyzer"):
        return binary.Binary([installed])
    folder = home() / "perf_analyzer" / "2.51.0"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder.parent / "lock"):
        if not folder.exists():
            _install(folder)
    return binary.Binary([str(folder / "perf_analyzer")], [str(folder)])


def _install(folder: Path) -> None:
    """`folder` appears whole or not at all."""
    libraries = binary.libraries()
    print("Downloading NVIDIA's perf_analyzer (14 MB)", file=sys.stderr)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        (unpacked := Path(scratch, "unpacked")).mkdir()
        with wheels.download(_WHEEL, _WHEEL_SHA256, Path(scratch)) as wheel:
            (unpacked / "perf_analyzer").write_bytes(wheel.read(_PROGRAM))
        (unpacked / "perf_analyzer").chmod(0o755)
        for name, pattern in _LIBRARIES.items():
            shutil.copyfile(next(libraries.glob(pattern)), unpacked / name)
        unpacked.rename(folder)
