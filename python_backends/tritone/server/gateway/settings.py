"""What an operator chooses."""

import contextlib
import math
import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from tritone.core.errors import InvalidArgumentError
from tritone.families import default
from tritone.families.base import Family
from tritone.server.gateway.keys import Key, load

_MOST_WORKERS = 16
_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def _origins() -> frozenset[str]:
    listed = os.environ.get("TRITONE_API_ORIGINS", "").lower().replace(",", " ").split()
    return frozenset(origin.rstrip("/") for origin in listed)


def most_workers(small: bool = False) -> int:
    """By default one for two cores, which leaves the rest to Triton."""
    if not (chosen := os.environ.get("TRITONE_API_WORKERS", "").strip()):
        return 1 if small else max(1, min(_usable_cores() // 2, _MOST_WORKERS))
    if not chosen.isdecimal() or int(chosen) < 1:
        raise InvalidArgumentError(f"TRITONE_API_WORKERS must be a whole number from 1, not {chosen!r}")
    return int(chosen)


def _usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with contextlib.suppress(OSError, ValueError):  # a container's limit, or "max"
        quota, period = map(int, _CPU_QUOTA.read_text().split())
        cores = min(cores, math.ceil(quota / period))
    return cores


@dataclass(frozen=True)
class Settings:
    url: str  # Triton's gRPC address
    prefix: str = ""
    families: tuple[Family, ...] = field(default_factory=lambda: (default(),))
    key: str = field(default_factory=lambda: os.environ.get("TRITONE_API_KEY", "").strip(), repr=False)
    keys_file: str = field(default_factory=lambda: os.environ.get("TRITONE_API_KEYS", "").strip())
    log: str = field(default_factory=lambda: os.environ.get("TRITONE_API_LOG", "").strip())  # a file, or "-"
    origins: frozenset[str] = field(default_factory=_origins)
    workers: int = field(default_factory=most_workers)  # the most; they start as connections come
    max_body_bytes: int = 32 << 20
    # A player that keeps pace with the audio can take minutes to empty the sockets' buffers.
    timeout_seconds: float = 600
    drain_seconds: float = 30
    models: str = field(default_factory=lambda: os.environ.get("TRITONE_API_MODELS", ""))  # `Routing`'s file

    def __post_init__(self) -> None:
        """A mistake is reported now, before the models take minutes to load."""
        _ = self.keys
        if self.log not in ("", "-"):
            try:
                Path(self.log).open("ab").close()
            except OSError as error:
                raise InvalidArgumentError(f"TRITONE_API_LOG: {self.log}: {error.strerror}") from None

    @cached_property
    def keys(self) -> dict[bytes, Key]:
        """Empty if the gateway is open to all."""
        return load(self.key, self.keys_file)
