"""Whether a model can answer: its own instances are at work, and so are those of the stages that it needs."""

import asyncio
import contextlib
from collections.abc import Iterable

import triton_python_backend_utils as pb

from tritone.backends.instance import Instance
from tritone.core import health
from tritone.serving.metrics import Metrics

_REPORT_SECONDS = 1


class Readiness:
    def __init__(self, instance: Instance) -> None:
        self._lock, self._stall_seconds = (
            instance.lock,
            instance.number("stall_seconds", health.STALL_SECONDS),
        )
        self.needed = {instance.model}
        self._foreign: set[str] = set()  # loaded stages that have no pulse, such as an operator's own

    def faults(self, others: Iterable[str] = ()) -> list[str]:
        """In words. The `others` count only if they are loaded.

        It asks nothing of Triton, so it is safe in `is_ready`, for which Triton is waiting.
        """
        found = self._of_needed(self._of_pulses(others))
        draining = ["the server is shutting down"] * self._lock.draining()
        return draining + [f"{model} {found[model]}" for model in sorted(found) if found[model]]

    async def report(self, metrics: Metrics) -> None:
        description = "Whether a model that this one needs is loaded, alive and not hung"
        gauges = {model: metrics.gauge("stage_ready", description, stage=model) for model in self.needed}
        while True:
            found = self._of_pulses()
            self._foreign = set(filter(_is_loaded, self.needed - found.keys()))
            for model, fault in self._of_needed(found).items():
                gauges[model].value = not fault
            await asyncio.sleep(_REPORT_SECONDS)

    def _of_pulses(self, others: Iterable[str] = ()) -> dict[str, str]:
        return health.faults(self._lock.folder, {*self.needed, *others}, self._stall_seconds)

    def _of_needed(self, of_pulses: dict[str, str]) -> dict[str, str]:
        return {model: "" if model in self._foreign else "is not loaded" for model in self.needed} | of_pulses


def _is_loaded(model: str) -> bool:
    with contextlib.suppress(pb.TritonModelException):  # the server is starting or stopping
        return bool(pb.is_model_ready(model))
    return False
