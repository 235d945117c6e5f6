"""A stage that answers many requests at once, while a thread of its own runs the GPU work."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar, TypeVar

from tritone.backends.instance import Instance
from tritone.backends.model import ConcurrentModel, Request
from tritone.core import tensors

Result = TypeVar("Result")

_DEFAULT_DUE_SECONDS = 2.0


class DeviceModel(ConcurrentModel):
    GPU_DTYPE: ClassVar[str] = "float16"  # unless the operator says otherwise
    THREADS: ClassVar[int] = 1

    def load(self, instance: Instance) -> None:
        instance.gpu_dtype = self.GPU_DTYPE
        self.thread = ThreadPoolExecutor(self.THREADS, initializer=instance.use_torch)

    async def on_device(self, work: Callable[..., Result], *arguments: Any) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self.thread, work, *arguments)

    def close(self) -> None:
        self.thread.shutdown()


def deadline(request: Request) -> float:
    """When the caller needs the answer, by the input `due`, in `time.monotonic` seconds."""
    return request.arrived + tensors.real(request.inputs, "due", _DEFAULT_DUE_SECONDS, -1e9, 1e9)
