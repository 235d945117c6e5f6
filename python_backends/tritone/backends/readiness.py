"""Whether a model can answer: its own instances are at work, and so are those of the stages that it needs.

Nothing here asks Triton. While the server starts or stops, `pb.is_model_ready` gives an error, which the
stub reads after the server has freed it, and that can crash the process.
"""

import asyncio
import contextlib
from collections.abc import Collection

from tritone.backends.instance import Instance
from tritone.core import health
from tritone.serving.metrics import Metrics

_REPORT_SECONDS = 1


class Readiness:
    def __init__(self, instance: Instance) -> None:
        self._lock, self._repository = instance.lock, instance.repository
        self._stall_seconds = instance.number("stall_seconds", health.STALL_SECONDS)
        self.needed = {instance.model}

    def faults(self, loaded: Collection[str] = ()) -> list[str]:
        """In words. The models that Triton is known to have `loaded` are looked at too."""
        found, draining = self._by_model(loaded), ["the server is shutting down"] * self._lock.draining()
        return draining + [f"{model} {found[model]}" for model in sorted(found) if found[model]]

    async def report(self, metrics: Metrics) -> None:
        description = "Whether a model that this one needs is loaded, alive and not hung"
        gauges = {model: metrics.gauge("stage_ready", description, stage=model) for model in self.needed}
        while True:
            for model, fault in self._by_model().items():
                gauges[model].value = not fault
            await asyncio.sleep(_REPORT_SECONDS)

    def _by_model(self, loaded: Collection[str] = ()) -> dict[str, str]:
        found = health.faults(self._lock.folder, {*self.needed, *loaded}, self._stall_seconds)
        for model in self.needed - found.keys():
            found[model] = "" if model in loaded or self._is_foreign(model) else "is not loaded"
        return found

    def _is_foreign(self, model: str) -> bool:
        """Whether the operator has put a model of their own in a stage's place. It has no pulse."""
        folder = self._repository / model
        with contextlib.suppress(OSError):  # it is being moved
            ours = any(b"tritone.backends" in file.read_bytes() for file in folder.glob("*/model.py"))
            return not ours and folder.is_dir()
        return False
