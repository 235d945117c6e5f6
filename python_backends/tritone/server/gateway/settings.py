"""What an operator chooses."""

import os
from dataclasses import dataclass, field

from tritone.families import default
from tritone.families.base import Family


def _origins() -> frozenset[str]:
    listed = os.environ.get("TRITONE_API_ORIGINS", "").lower().replace(",", " ").split()
    return frozenset(origin.rstrip("/") for origin in listed)


@dataclass(frozen=True)
class Settings:
    url: str  # Triton's gRPC address
    prefix: str = ""
    families: tuple[Family, ...] = field(default_factory=lambda: (default(),))
    key: str = field(default_factory=lambda: os.environ.get("TRITONE_API_KEY", "").strip(), repr=False)
    origins: frozenset[str] = field(default_factory=_origins)
    max_body_bytes: int = 32 << 20
    # A player that keeps pace with the audio can take minutes to empty the sockets' buffers.
    timeout_seconds: float = 600
    drain_seconds: float = 30
