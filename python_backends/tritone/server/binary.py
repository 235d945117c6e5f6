"""Where tritonserver comes from: the machine's own, or NVIDIA's build in the nvidia-pytriton wheel."""

import hashlib
import os
import platform
import re
import shutil
import struct
import sys
import sysconfig
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import filelock

from tritone.core.errors import UnavailableError
from tritone.core.home import home
from tritone.server import wheels

_WHEEL = "nvidia-pytriton==0.7.0"  # Triton 2.51.0
_WHEEL_SHA256 = "21f063ff93bb426d0c06b7a55e7eb9efcfe62c0dddd9a908e9877e18710128df"
_SERVER, _LIBRARIES = "pytriton/tritonserver", "nvidia_pytriton.libs"
_STUB = "triton_python_backend_stub"

# The wheel's stub reads a dtype's item size at offset 0x20, where NumPy 1 kept it, so that with NumPy 2
# it silently corrupts every tensor. These are the instructions that do so, and how often each occurs.
_ITEM_SIZE_READS = {
    rb"(?<=\x48\x63\x40)\x20(?=\x48\x0f\xaf\xc2)": 4,
    rb"(?<=\x49\x89\xc6\x48\x8b\x06\x8b\x40)\x20(?=\x89)": 1,
}
_NUMPY_2_OFFSET = b"\x28"

# Two faults of the wheel's Python backend bring the whole server down. By offset, the bytes that mend them.
_BACKEND = "backends/python/libtriton_python.so"
_BACKEND_SHA256 = "08a47eb9cb120475442abebf283a910cf06053bc1322711aeb34f4d42f038cba"
_PATIENCE = 30_000_000  # microseconds
_BACKEND_CORRECTIONS = {
    # `ReceiveMessageFromStub` gives up on a stub after 1 s of silence, and frees a message that the stub then
    # reads. These are its two waits for a lock, and its wait for the stub, which counts from Boost's epoch.
    0x7E7FC: struct.pack("<i", _PATIENCE),
    0x7EA0F: struct.pack("<i", _PATIENCE),
    0x7E8FA: struct.pack("<q", _PATIENCE - 210_866_803_200_000_000),
    # `ProcessRequests` clears `closed_requests_` without its lock, while `ResponseSendDecoupled` may be
    # growing it. This jumps over the growing. The list is read only after `execute` has failed.
    0x3DD47: bytes.fromhex("eb1890909090"),
}


@dataclass(frozen=True)
class Binary:
    command: list[str]
    libraries: list[str] = field(default_factory=list)

    def variables(self) -> dict[str, str]:
        """With which it finds its own libraries before the machine's."""
        folders = [*self.libraries, os.environ.get("LD_LIBRARY_PATH")]
        return {"LD_LIBRARY_PATH": os.pathsep.join(filter(None, folders))}


def find() -> Binary:
    if installed := shutil.which("tritonserver"):
        return Binary([installed])
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise UnavailableError("without tritonserver on PATH, Tritone needs Linux on x86-64")
    python_libraries = sysconfig.get_config_var("LIBDIR")
    version = sysconfig.get_python_version()
    if not Path(python_libraries, f"libpython{version}.so.1.0").exists():  # the server would hang
        raise UnavailableError(
            f"Triton needs libpython{version}.so.1.0, which {python_libraries} lacks: install it "
            f"(on Debian and Ubuntu, libpython{version}), or use a Python built with --enable-shared"
        )
    folder = _fetched()
    server = folder / _SERVER
    flags = [f"--backend-directory={server / 'backends'}", f"--cache-directory={server / 'caches'}"]
    flags.append("--allow-gpu-metrics=false")  # they need DCGM's modules, which the wheel lacks
    return Binary([str(server / "bin/tritonserver"), *flags], [python_libraries, str(folder / _LIBRARIES)])


def libraries() -> Path:
    """The folder of the shared libraries that come with the fetched build."""
    return _fetched() / _LIBRARIES


def _fetched() -> Path:
    version = sysconfig.get_python_version()
    folder = home() / "tritonserver" / f"2.51.0-python{version}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder.parent / "lock"):
        if not folder.exists():
            install(folder, version)
        _correct_backend(folder / _SERVER / _BACKEND)
    return folder


def install(folder: Path, python_version: str) -> None:
    """Only the wheel's binaries are taken. `folder` appears whole or not at all."""
    print("Downloading NVIDIA's tritonserver (55 MB)", file=sys.stderr)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        unpacked = Path(scratch, "unpacked")
        with wheels.download(
            _WHEEL, _WHEEL_SHA256, Path(scratch), "--python-version", python_version
        ) as wheel:
            wanted = (f"{_SERVER}/bin", f"{_SERVER}/backends", f"{_SERVER}/caches", _LIBRARIES)
            names = [name for name in wheel.namelist() if name.startswith(wanted) or "licenses/" in name]
            wheel.extractall(unpacked, [name for name in names if "libpython3" not in name])
            stub = wheel.read(f"{_SERVER}/python_backend_stubs/{python_version}/{_STUB}")
        stub_path = unpacked / _SERVER / "backends/python" / _STUB
        stub_path.write_bytes(_for_numpy_2(stub))
        for program in (stub_path, unpacked / _SERVER / "bin/tritonserver"):
            program.chmod(0o755)
        unpacked.rename(folder)


def _for_numpy_2(stub: bytes) -> bytes:
    for pattern, expected in _ITEM_SIZE_READS.items():
        stub, found = re.subn(pattern, _NUMPY_2_OFFSET, stub)
        if found != expected:
            raise UnavailableError("Triton's Python stub is not the build that Tritone knows how to correct")
    return stub


def _correct_backend(path: Path) -> None:
    """Also for one that an earlier release installed. A server that is running keeps the file that it has."""
    library = bytearray(path.read_bytes())
    if hashlib.sha256(library).hexdigest() == _BACKEND_SHA256:
        for offset, correct in _BACKEND_CORRECTIONS.items():
            library[offset : offset + len(correct)] = correct
        (new := path.with_suffix(".new")).write_bytes(library)
        new.replace(path)
