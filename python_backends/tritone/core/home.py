"""Where Tritone keeps what it stores."""

import os
from pathlib import Path


def home() -> Path:
    if chosen := os.environ.get("TRITONE_HOME"):
        return Path(chosen).expanduser().resolve()
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "tritone"
