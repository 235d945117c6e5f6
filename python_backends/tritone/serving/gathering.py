"""Lets work that is not urgent wait for more, so that a stage which shares its GPU runs fewer passes."""

import asyncio
import contextlib
import time


class Gathering:
    def __init__(self, interval: float, margin: float) -> None:
        """Work waits until `interval` after the last pass began, but not within `margin` of its deadline."""
        self._interval, self._margin = interval, margin
        self._next_pass = 0.0
        self._starting = asyncio.Event()

    async def wait(self, deadline: float) -> None:
        """Returns at once in an idle stage. All who are waiting go on together."""
        if (delay := min(self._next_pass, deadline - self._margin) - time.monotonic()) > 0:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(delay):
                    await self._starting.wait()
        self._next_pass = time.monotonic() + self._interval
        self._starting.set()
        self._starting.clear()
