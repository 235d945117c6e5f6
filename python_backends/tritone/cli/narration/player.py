"""Sound from the speakers, through whichever common player is installed."""

import contextlib
import os
import queue
import shutil
import subprocess
import threading
from typing import IO, Self

from tritone_client.errors import TritoneError

# Each reads 16-bit mono samples from its standard input.
_PLAYERS = {
    "paplay": "--raw --format=s16le --channels=1 --rate={rate} --latency-msec=100",
    "aplay": "-q -t raw -f S16_LE -c 1 -r {rate}",
    "play": "-q -t raw -e signed -b 16 -L -c 1 -r {rate} -",
    "ffplay": "-loglevel error -nodisp -autoexit -probesize 32 -f s16le -ar {rate} -i -",
}
_BUFFER_SECONDS = 120  # at most; they cover the wait for the next part


class Player:
    """As a context manager, it waits until all has been heard, or falls silent at once on an error."""

    def __init__(self) -> None:
        names = [name for name in _PLAYERS if os.environ.get("TRITONE_PLAYER", "") in ("", name)]
        if not names:
            raise TritoneError(f"TRITONE_PLAYER must be one of {', '.join(_PLAYERS)}")
        if not (found := next(filter(shutil.which, names), None)):
            raise TritoneError(f"--play needs one of these programs: {', '.join(names)}")
        self._name = found
        self._process: subprocess.Popen[bytes] | None = None
        self._blocks = queue.Queue[bytes](_BUFFER_SECONDS)

    def play(self, pcm: bytes, rate: int) -> None:
        if self._process is None:
            command = [self._name, *_PLAYERS[self._name].format(rate=rate).split()]
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
            threading.Thread(target=self._feed, args=[self._process.stdin], daemon=True).start()
        for start in range(0, len(pcm), 2 * rate):
            if self._process.poll() is not None:
                raise self._failure(self._process.returncode)
            self._blocks.put(pcm[start : start + 2 * rate])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if self._process is None:
            return
        try:
            if error is not None:
                self._process.kill()
            self._blocks.put(b"")
            if self._process.wait() and error is None:
                raise self._failure(self._process.returncode)
        finally:
            self._process.kill()

    def _feed(self, pipe: IO[bytes]) -> None:
        """Goes on taking blocks after the player has gone, so that `play` never waits for ever."""
        while block := self._blocks.get():
            with contextlib.suppress(OSError):
                pipe.write(block)
                pipe.flush()
        with contextlib.suppress(OSError):
            pipe.close()

    def _failure(self, status: int) -> TritoneError:
        return TritoneError(
            f"{self._name} stopped with status {status}; TRITONE_PLAYER can name another player"
        )
