"""Whether the instances of a model in this tritonserver are at work, by their locks and pulses."""

import contextlib
import time
from collections.abc import Collection
from pathlib import Path

from tritone.core import liveness
from tritone.core.pulse import Reading

CHECK = "tritone_health"  # a request parameter: answer with the model's health, and do no work
STALL_SECONDS = 20  # callers wait as long for an engine


def faults(folder: Path, models: Collection[str], stall_seconds: float) -> dict[str, str]:
    """What is wrong with each model, or "" for nothing. One that has no instance in `folder` is left out."""
    current: dict[tuple[str, str, int], tuple[Reading, Path]] = {}
    for lock in liveness.locks(folder):
        with contextlib.suppress(FileNotFoundError):  # it has just been unloaded
            reading = liveness.reading_of(lock)
            # An instance that hangs keeps its files, and a reload gives its name to a new one.
            place = reading.model, liveness.name_of(lock.stem), reading.device
            if reading.model in models and (
                place not in current or current[place][0].loaded < reading.loaded
            ):
                current[place] = reading, lock
    found: dict[str, str] = {}
    for reading, lock in current.values():
        found[reading.model] = found.get(reading.model) or _fault(reading, lock, stall_seconds)
    return found


def _fault(reading: Reading, lock: Path, stall_seconds: float) -> str:
    if liveness.abandoned(lock):
        return "has failed"
    silence = time.monotonic() - reading.last_beat / 1e9
    return f"has hung for {silence:.0f} s" if silence > stall_seconds else ""
