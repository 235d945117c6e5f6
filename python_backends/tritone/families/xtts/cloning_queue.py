"""Many requests' cloning, in two lanes, so that a short one never waits for a long one.

A request is light until reading its files shows otherwise. Light ones are cloned whole, in order of arrival.
Heavy ones take turns, a file at a time.
"""

import asyncio
import contextlib
import ctypes
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor
from functools import partial
from typing import Any, TypeVar

import torch
from torch import Tensor

from tritone.audio.budget import Budget, Heavy
from tritone.audio.reference import name_of
from tritone.families.xtts.model.cloning import Cloner
from tritone.families.xtts.reference import RATE, read_reference
from tritone.families.xtts.voice import CloningOptions, Voice
from tritone.serving.batching import Batcher

Result = TypeVar("Result")

_LIGHT_FILES, _LIGHT_SECONDS = 8, 40
_LIGHT_SAMPLES = 10_000_000  # decoded: enough to trim one file in stereo at 48 kHz
_HEAVY_AT_ONCE = 8  # each holds up to 11 MB of samples between its turns


class _Lane:
    """One piece of work at a time. A piece that has begun keeps the lane, even if its caller leaves."""

    def __init__(self) -> None:
        self._batcher = Batcher(self._run, lambda _: 1, max_in_flight=1)

    def __call__(self, work: Callable[[], Awaitable[Result]]) -> asyncio.Future[Result]:
        return self._batcher.submit(work, time.monotonic())

    async def _run(self, batch: list[Callable[[], Awaitable[Any]]], _deadline: float) -> list[Any]:
        return [await work() for work in batch]


class CloningQueue:
    def __init__(self, cloner: Cloner, device: Executor, reader: Executor) -> None:
        """Only `device` runs the cloner. With two threads, the lanes run side by side.

        `reader` decodes the files of heavy requests.
        """
        self._cloner, self._device, self._reader = cloner, device, reader
        self._light, self._heavy = _Lane(), _Lane()
        self._heavy_slots = asyncio.Semaphore(_HEAVY_AT_ONCE)

    async def clone(self, files: list[bytes], options: CloningOptions) -> Voice:
        if len(files) <= _LIGHT_FILES and (
            voice := await self._light(partial(_on, self._device, self._clone_if_light, files, options))
        ):
            return voice
        async with self._heavy_slots:
            return await self._clone_in_turns(files, options)

    def _clone_if_light(self, files: list[bytes], options: CloningOptions) -> Voice | None:
        recordings, budget = [], Budget()
        budget.expect(_LIGHT_SAMPLES)
        with contextlib.suppress(Heavy):
            for number, file in enumerate(files):
                recordings.append(read_reference(file, name_of(number), options, budget))
                if sum(map(len, recordings)) > _LIGHT_SECONDS * RATE:
                    return None
            return self._cloner.clone(recordings, options)
        return None

    async def _clone_in_turns(self, files: list[bytes], options: CloningOptions) -> Voice:
        async def turn(number: int) -> tuple[Tensor, Tensor]:
            recording = await _on(
                self._reader, read_reference, files[number], name_of(number), options, budget
            )
            await _on(self._reader, _return_free_memory)
            embedding = await _on(self._device, self._cloner.embed, recording)
            await _on(self._reader, _return_free_memory)
            return recording, embedding

        opening, embeddings = torch.zeros(0), []
        with Budget() as budget:
            for number in range(len(files)):
                recording, embedding = await self._heavy(partial(turn, number))
                if (missing := options.gpt_cond_len * RATE - len(opening)) > 0:
                    opening = torch.cat([opening, recording[:missing]])
                embeddings.append(embedding)
                del recording
        return await self._heavy(
            partial(_on, self._device, self._cloner.finish, opening, embeddings, options)
        )


def _return_free_memory() -> None:
    """glibc keeps what each thread has freed, which after a long recording is hundreds of megabytes."""
    ctypes.CDLL(None).malloc_trim(0)


async def _on(threads: Executor, work: Callable[..., Result], *arguments: Any) -> Result:
    return await asyncio.get_running_loop().run_in_executor(threads, work, *arguments)
