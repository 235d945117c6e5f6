"""The record of a failure, in a file that outlives the server."""

import collections
import contextlib
import os
import sys
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

from tritone.core.home import home

_LINES, _LINE_BYTES = 200, 4096
_KEPT = 100


class LogTail:
    """Passes a server's output on, and keeps its end."""

    def __init__(self, log: Path | None, append: bool) -> None:
        """Without `log`, to this process's standard error. Give the server `pipe`, and then close that."""
        source, sink = os.pipe()
        self.pipe = os.fdopen(sink, "wb")
        self._lines = collections.deque[bytes](maxlen=_LINES)
        target = log.open("ab" if append else "wb", 0) if log else os.fdopen(os.dup(2), "wb", 0)
        self._thread = threading.Thread(
            target=self._copy, args=[os.fdopen(source, "rb"), target], daemon=True
        )
        self._thread.start()

    def finish(self) -> None:
        """Wait for the last words of a server that has ended."""
        self._thread.join(2)

    def text(self) -> str:
        return b"".join(self._lines.copy()).decode(errors="replace")

    def _copy(self, source: BinaryIO, target: BinaryIO) -> None:
        with source, target:
            while line := source.readline(_LINE_BYTES):
                self._lines.append(line)
                with contextlib.suppress(OSError):  # a full disk must not block the server
                    target.write(line)


def report(cause: str, action: str, backtraces: Mapping[str, str], log: str) -> None:
    """Write the record, and say where it is."""
    sections = {f"Backtrace of {name}": text for name, text in backtraces.items() if text}
    sections["The end of tritonserver's log"] = log
    text = f"{cause}\n{action}\n" + "".join(f"\n## {title}\n{body}" for title, body in sections.items())
    folder = home() / "incidents"
    path = folder / f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{os.getpid()}.log"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            file.write(text)
        for old in sorted(folder.glob("*.log"))[:-_KEPT]:
            old.unlink(missing_ok=True)
        where = f"The details are in {path}"
    except OSError as error:
        where = f"The details could not be saved ({error}):\n{text}"
    print(f"tritone: {cause}; {action}. {where}", file=sys.stderr, flush=True)
