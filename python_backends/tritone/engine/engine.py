"""vLLM's engine core, driven one step at a time."""

import heapq
import itertools
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from tritone.engine.options import prepare_environment, vllm_config
from tritone.engine.types import AnyJob, DecoderSpec, Progress, State

# Jobs whose priority is not 0 may fill this fraction of the slots and of the KV cache. vLLM never
# preempts for a waiting request, so the rest is what lets a new caller start at once.
_BACKGROUND_FRACTION = 0.875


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

        self._spec = spec
        self._folder = tempfile.TemporaryDirectory(prefix="tritone-engine-")
        config = vllm_config(spec, runner, devices, options, Path(self._folder.name))
        self._core = EngineCore(config, Executor.get_class(config), log_stats=False)
        self._scheduler = self._core.scheduler
        self._background_slots = max(1, int(config.scheduler_config.max_num_seqs * _BACKGROUND_FRACTION))
        self._pending: list[tuple[int, int, str, AnyJob]] = []
        self._arrivals = itertools.count()

    @property
    def busy(self) -> bool:
        return bool(self._pending) or self._scheduler.has_requests()

    def add(self, name: str, job: AnyJob) -> None:
        heapq.heappush(self._pending, (job.priority, next(self._arrivals), name, job))

    def abort(self, names: set[str]) -> None:
        self._pending = sorted(entry for entry in self._pending if entry[2] not in names)
        self._core.abort_requests(list(names))

    def step(self) -> dict[str, Progress]:
        self._admit()
        outputs, _ = self._core.step()
        result = self._scheduler.last_output
        progress = {}
        for output in outputs[0].outputs if outputs else ():
            name, tokens, state = output.request_id, output.new_token_ids, State.RUNNING
            if output.finished:
                state = State.CAPPED if output.stop_reason is None else State.STOPPED
            if part := result.progress(name, tokens, state):
                progress[name] = part
                if part.state == State.FAILED:
                    self._core.abort_requests([name])
        return progress

    def load(self) -> Load:
        running, waiting = self._scheduler.get_request_counts()
        usage = self._scheduler.kv_cache_manager.usage
        return Load(running, waiting + len(self._pending), usage, self._scheduler.preemptions)

    def close(self) -> None:
        self._core.shutdown()
        self._folder.cleanup()

    def _admit(self) -> None:
        from vllm import SamplingParams
        from vllm.v1.request import Request

        while self._pending and (self._pending[0][0] == 0 or self._has_spare_room()):
            priority, _, name, job = heapq.heappop(self._pending)
            stopping = SamplingParams(
                max_tokens=job.max_tokens,
                stop_token_ids=list(job.stops) or [self._spec.stop_token],
                extra_args={"job": job},
            )
            self._core.add_request(Request(name, job.prompt, stopping, None, priority=priority))

    def _has_spare_room(self) -> bool:
        return (
            len(self._scheduler.requests) < self._background_slots
            and self._scheduler.kv_cache_manager.usage < _BACKGROUND_FRACTION
        )
