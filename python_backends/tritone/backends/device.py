"""A stage that answers many requests at once, while a thread of its own runs the GPU work."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, ClassVar, TypeVar

from tritone.backends.instance import Instance
from tritone.backends.model import ConcurrentModel, Request
from tritone.core import tensors
from tritone.serving.vocoder import URGENT_SECONDS

Result = TypeVar("Result")

_DEFAULT_DUE_SECONDS = 2.0
_SLACK_PER_SECOND = 0.3  # of audio; an entry model gives its own long requests about as much


class _WatchedThreads(ThreadPoolExecutor):
    def __init__(self, count: int, instance: Instance) -> None:
        super().__init__(count, initializer=instance.use_torch)
        self._pulse = instance.lock.pulse

    def submit(self, work: Callable[..., Result], /, *arguments: Any, **named: Any) -> Future[Result]:
        def watched() -> Result:
            with self._pulse.work():
                return work(*arguments, **named)

        return super().submit(watched)


class DeviceModel(ConcurrentModel):
    GPU_DTYPE: ClassVar[str] = "float16"  # unless the operator says otherwise
    THREADS = 1

    def load(self, instance: Instance) -> None:
        instance.gpu_dtype = self.GPU_DTYPE
        self.thread = _WatchedThreads(self.THREADS, instance)

    async def on_device(self, work: Callable[..., Result], *arguments: Any) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self.thread, work, *arguments)

    def close(self) -> None:
        self.thread.shutdown()


def deadline(request: Request) -> float:
    """When the caller needs the answer, by the input `due`, in `time.monotonic` seconds."""
    return request.arrived + tensors.real(request.inputs, "due", _DEFAULT_DUE_SECONDS, -1e9, 1e9)


def deadlines(request: Request, lengths: Iterable[float], on_cpu: bool) -> Iterator[float]:
    """For each piece of an answer, given their seconds, so that a long answer yields to short ones.

    An entry model's call, which has `due`, stays whole if it is urgent, and on a GPU, where it is one pass.
    """
    due = deadline(request)
    yields = "due" not in request.inputs or (on_cpu and due > request.arrived + URGENT_SECONDS)
    for seconds in lengths:
        yield due
        due += _SLACK_PER_SECOND * seconds * yields
