"""`model_warmup` on an entry model.

Triton sends the samples to each instance before any other request, and does not mark them. While the
server is starting it also refuses every BLS call, so a sample that cannot reach its stages is answered at
once, and run when it can.
"""

import asyncio
import copy
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import triton_python_backend_utils as pb

from tritone.backends.model import Request
from tritone.core import tensors
from tritone.core.errors import UnavailableError
from tritone.core.liveness import PROBE
from tritone.core.tensors import Tensors

_TEXT = "This sentence warms the model up."
_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 0.1, 1


def requests_in(config: Mapping[str, Any]) -> int:
    """How many warm-up requests each instance gets."""
    return sum(sample["batch_size"] * max(sample["count"], 1) for sample in config.get("model_warmup", ()))


class Warmup:
    def __init__(self, config: Mapping[str, Any], answer: Callable[[Request], Awaitable[Tensors]]) -> None:
        self._model, self._answer = config["name"], answer
        self._expected = requests_in(config)
        self._unanswered: set[Request] = set()
        self._put_off: list[Request] = []
        self._replay: asyncio.Task[None] | None = None

    def notice(self, request: Request) -> None:
        """Call this for each request, in order. A sample with no text, as `zero_data` gives, gets one."""
        if self._expected:
            self._expected -= 1
            self._unanswered.add(request)
            request.parameters = f'{{"{PROBE}": true}}'
            for name in request.inputs.keys() & {"text", "target_text"}:
                if not any(request.inputs[name].flat):
                    request.inputs = {name: tensors.of_strings([_TEXT])}

    def __contains__(self, request: Request) -> bool:
        return request in self._unanswered

    async def answer(self, request: Request) -> Tensors:
        """A bad sample is only logged: Triton 2.51 can crash when a warm-up fails."""
        self._unanswered.remove(request)
        sample = _detached(request, f"{PROBE}-{id(request)}")
        if not await self._ran(sample):
            self._put_off.append(sample)
            if not self._replay or self._replay.done():
                self._replay = asyncio.create_task(self._run_put_off())
        return {}

    async def _ran(self, sample: Request) -> bool:
        try:
            await self._answer(sample)
        except UnavailableError:
            return False
        except Exception as error:
            pb.Logger.log_error(f"a warm-up sample of {self._model} failed: {error!a}")
        else:
            pb.Logger.log_info(f"{self._model} ran a warm-up sample")
        return True

    async def _run_put_off(self) -> None:
        pause = _RETRY_SECONDS
        while self._put_off:
            while not await self._ran(self._put_off[0]):
                await asyncio.sleep(pause := min(2 * pause, _LONGEST_RETRY_SECONDS))
            del self._put_off[0]


def _detached(request: Request, sequence_id: str) -> Request:
    """A copy that outlives Triton's request, sends nothing, and is a whole sequence by itself."""
    sample = copy.copy(request)
    sample.inputs = {name: array.copy() for name, array in request.inputs.items()}
    sample.sender = None
    sample.send = lambda outputs, last=False: None  # type: ignore[method-assign]
    sample.sequence = lambda: (sequence_id, True, True)  # type: ignore[method-assign]
    return sample
