"""`serving.metrics` on Triton's metrics endpoint."""

import os
from typing import Any

import triton_python_backend_utils as pb

from tritone.backends.instance import Instance
from tritone.serving.metrics import Metrics


class TritonMetrics(Metrics):
    def __init__(self, instance: Instance) -> None:
        super().__init__()
        # A reloaded instance has its predecessor's name, and Triton frees a series when either drops it.
        self._labels = {"model": instance.model, "model_instance": instance.name, "pid": str(os.getpid())}
        self._families: dict[str, Any] = {}
        self._off = False

    def close(self) -> None:
        """Left to the garbage collector, these would call into Triton after it has shut down."""
        for metric in self._metrics:
            metric.series = None
        self._families.clear()

    def _series(self, kind: str, name: str, description: str, labels: dict[str, str]) -> Any:
        if self._off:  # each refusal is a risk: the stub reads its message after Triton has freed it
            return None
        try:
            if name not in self._families:
                self._families[name] = pb.MetricFamily(
                    name=f"tritone_{name}", description=description, kind=getattr(pb.MetricFamily, kind)
                )
            return self._families[name].Metric(labels=self._labels | labels)
        except pb.TritonModelException:  # the server runs with metrics turned off
            self._off = True
            return None
