"""What the entry models of every family have in common."""

from typing import ClassVar

from tritone.backends.admission import Admission
from tritone.backends.instance import Instance
from tritone.backends.metrics import Metrics
from tritone.backends.model import ConcurrentModel
from tritone.backends.wire import Callee

MAX_ENGINES = 64  # a relay session keeps one poll open with each


class Orchestrator(ConcurrentModel):
    """Admits requests, and answers them by calling stages."""

    STEM: ClassVar[str]  # how the model's own name begins, after any prefix

    def load(self, instance: Instance) -> None:
        self._instance = instance
        self._longest = instance.number("max_characters", 1_000_000)
        self._metrics = Metrics(instance)
        self._admission = Admission(instance, self._metrics)
        self.background(self._metrics.report())
        self.background(self._admission.drain_when_asked())

    def callee(self, model: str, calls: int) -> Callee:
        """A stage, with at most `calls` on their way to it at once."""
        stage = Callee(self._instance.sibling(model, self.STEM), calls)
        self.background(stage.watch(self._instance.number("stage_timeout_seconds", 300)))
        return stage

    def close(self) -> None:
        self._metrics.close()
