"""The Coqui Public Model License, which a user accepts once before XTTS-v2 is downloaded."""

import os
import sys
from pathlib import Path

from tritone.core.errors import CheckpointError
from tritone.core.home import home

_TERMS = (
    "XTTS-v2 is under the Coqui Public Model License, which allows only non-commercial use of the model\n"
    "and of its output. The text is LICENSE.txt in the hub repository coqui/XTTS-v2."
)


def accepted() -> bool:
    return _record().exists() or os.environ.get("COQUI_TOS_AGREED") == "1"


def require() -> None:
    """Ask at the terminal, if there is one and the answer is not on record."""
    if accepted():
        return
    if not (sys.stdin and sys.stdin.isatty()):
        raise CheckpointError(f"{_TERMS}\nTo accept it, run this at a terminal or set COQUI_TOS_AGREED=1.")
    print(f"{_TERMS}\nDo you accept it? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise CheckpointError("the licence was not accepted, so XTTS-v2 was not downloaded")
    _record().parent.mkdir(parents=True, exist_ok=True)
    _record().touch()


def _record() -> Path:
    return home() / "licences" / "coqui-public-model-license"
