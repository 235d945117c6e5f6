"""vLLM's engine core, driven one step at a time."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from tritone.engine.options import prepare_environment, vllm_config
from tritone.engine.queue import SHARED_FRACTION, JobQueue
from tritone.engine.types import AnyJob, Deadline, DecoderSpec, Job, Progress


class Load(NamedTuple):
    running: int
    waiting: int
    cache_usage: float
    preemptions: int


class Engine:
    """Not thread-safe, and a process can hold only one."""

    def __init__(self, spec: DecoderSpec, runner: str, devices: list[str], options: dict[str, Any]) -> None:
        prepare_environment(devices[0].partition(":")[0])
        from vllm.v1.engine.core import EngineCore
        from vllm.v1.executor import Executor

        self._folder = tempfile.TemporaryDirectory(prefix="tritone-engine-")
        config = vllm_config(spec, runner, devices, options, Path(self._folder.name))
        self._core = EngineCore(config, Executor.get_class(config), log_stats=False)
        self._scheduler = self._core.scheduler
        self._block_size, slots = config.cache_config.block_size, config.scheduler_config.max_num_seqs
        self._shared_slots = max(1, int(slots * SHARED_FRACTION))
        self._queue = JobQueue(slots)
        self._unfinished: set[str] = set()
        self._wants_work = True
        self.on_admit: Callable[[str], None] | None = None  # told each job that goes to vLLM

    @property
    def busy(self) -> bool:
        return bool(self._unfinished) or self._scheduler.has_requests()

    def add(self, name: str, job: AnyJob, deadline: Deadline) -> None:
        self._unfinished.add(name)
        self._queue.add(name, job, deadline)

    def abort(self, names: set[str]) -> None:
        self._unfinished -= names
        self._queue.remove(names)
        self._core.abort_requests(list(names))

    def step(self) -> dict[str, Progress]:
        """Returns when there are results, or when new jobs are wanted while the device is still at work."""
        if self._wants_work:
            self._admit()
            self._core.step()
        reported, self._wants_work = self._core.collective_rpc("collect")[0]
        progress = {name: part for name, part in reported.items() if name in self._unfinished}
        if ended := [name for name, part in progress.items() if part.state.final]:
            self._unfinished.difference_update(ended)
            self._core.abort_requests(ended)
        return progress

    def load(self) -> Load:
        running, waiting = self._scheduler.get_request_counts()
        usage = self._scheduler.kv_cache_manager.usage
        return Load(running, waiting + len(self._queue), usage, self._scheduler.preemptions)

    def close(self) -> None:
        self._core.shutdown()
        self._folder.cleanup()

    def _admit(self) -> None:
        from vllm import SamplingParams
        from vllm.v1.request import Request

        for name, job, rank, urgent in self._queue.admit(
            time.monotonic(), self._scheduler.requests, self._has_room
        ):
            params = SamplingParams(max_tokens=job.max_tokens, extra_args={"job": job, "urgent": urgent})
            request = Request(name, job.prompt, params, None, priority=round(1000 * rank))
            if isinstance(job, Job) and job.prefix_hash:
                blocks = range(len(job.prefix) // self._block_size)
                request.block_hashes = [job.prefix_hash + block.to_bytes(4) for block in blocks]
            self._core.add_request(request)
            if self.on_admit:
                self.on_admit(name)

    def _has_room(self) -> bool:
        return (
            len(self._scheduler.requests) < self._shared_slots
            and self._scheduler.kv_cache_manager.usage < SHARED_FRACTION
        )
