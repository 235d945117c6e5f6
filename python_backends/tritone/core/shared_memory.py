"""The room in /dev/shm, through which Triton passes every tensor to and from a Python model."""

import shutil

FOLDER = "/dev/shm"
ENOUGH_BYTES = 1 << 30  # with less, long or many requests fail
ADVICE = f"give {FOLDER} 4 GB (with Docker, --shm-size=4g)"


def free_bytes() -> int:
    return shutil.disk_usage(FOLDER).free
