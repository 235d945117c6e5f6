"""NVIDIA ships its programs inside wheels, which are downloaded but never installed."""

import hashlib
import os
import subprocess
import sys
import zipfile
from pathlib import Path

from tritone.core.errors import UnavailableError


def download(requirement: str, sha256: str, folder: Path, *flags: str) -> zipfile.ZipFile:
    """pip does it, so the machine's own package index is used. `flags` are for `pip download`."""
    command = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", requirement]
    command += [*flags, "--dest", os.fspath(folder)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise UnavailableError(
            f"{requirement} (for glibc 2.35 or later) could not be downloaded:\n{result.stderr}"
        )
    [wheel] = folder.glob("*.whl")
    if hashlib.sha256(wheel.read_bytes()).hexdigest() != sha256:
        raise UnavailableError(f"the download of {requirement} does not have the expected SHA-256")
    return zipfile.ZipFile(wheel)
