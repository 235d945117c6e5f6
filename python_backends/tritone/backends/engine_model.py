"""A Triton model around one engine. It answers plain requests, and the calls of `tritone.relay`."""

import asyncio
import secrets
import traceback
from abc import abstractmethod
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar

import numpy as np

from tritone import tensors
from tritone.backends.admission import Admission
from tritone.backends.instance import Instance
from tritone.backends.metrics import Metrics
from tritone.backends.model import ConcurrentModel, Request
from tritone.engine.engine import Engine
from tritone.engine.types import DecoderSpec
from tritone.errors import InvalidArgumentError
from tritone.relay import progress
from tritone.relay.host import Host
from tritone.relay.order import Order
from tritone.tensors import Tensors

_REPORT_SECONDS = 0.2
_METRICS = {
    "engine_running": "Sequences that vLLM is generating",
    "engine_waiting": "Sequences that wait for a slot or for KV cache",
    "engine_kv_cache_usage": "Share of the KV cache in use",
    "engine_preemptions_total": "Times that vLLM set a sequence aside for lack of KV cache",
    "engine_tokens_total": "Tokens generated",
    "engine_run_ons_total": "Sequences that were cut off because they did not stop by themselves",
    "engine_retries_total": "Sequences that were generated again for that reason",
}


class EngineModel(ConcurrentModel):
    options_parameter = "vllm"
    default_options: ClassVar[dict[str, Any]] = {}

    @abstractmethod
    def decoder_spec(self, instance: Instance) -> DecoderSpec: ...

    @abstractmethod
    def jobs(self, inputs: Tensors) -> list[Order]: ...

    def load(self, instance: Instance) -> None:
        options = (
            {"dtype": instance.dtype_name} | self.default_options | instance.options(self.options_parameter)
        )
        self._thread = ThreadPoolExecutor(1, initializer=instance.use_torch)
        self._engine = self._thread.submit(
            Engine, self.decoder_spec(instance), instance.devices, options
        ).result()
        self._host = Host(self._engine, self._thread)
        self._id = np.array([secrets.randbits(63)], np.int64)
        self._metrics = metrics = Metrics(instance)
        self._figures = [
            (metrics.counter if name.endswith("_total") else metrics.gauge)(name, description)
            for name, description in _METRICS.items()
        ]
        self._admission = Admission(instance, metrics)
        self.background(self._admission.drain_when_asked())
        self.background(metrics.report())
        self.background(self._run(instance))
        self.background(self._tend())

    async def answer(self, request: Request) -> Tensors:
        inputs = request.inputs
        if "session" not in inputs:
            with self._admission:  # an orchestrator has admitted the requests of its session itself
                return progress.pack(await self._host.generate(self.jobs(inputs)))
        session, outputs = int(inputs["session"][0]), {"engine": self._id}
        if "engine" not in inputs:
            jobs, numbers = self.jobs(inputs), tensors.required(inputs, "jobs").tolist()
            if not len(set(numbers)) == len(numbers) == len(jobs):
                raise InvalidArgumentError("jobs must give each segment an id of its own")
            self._host.submit(session, dict(zip(numbers, jobs, strict=True)))
        elif inputs["engine"] == self._id:
            cancelled = inputs["cancel"].tolist() if "cancel" in inputs else []
            if mail := await self._host.poll(session, cancelled):
                outputs["jobs"] = np.array([number for number, _ in mail], np.int64)
                outputs |= progress.pack([part for _, part in mail])
        return outputs

    def close(self) -> None:
        self._metrics.close()
        self._thread.submit(self._engine.close).result()
        self._thread.shutdown()

    async def _run(self, instance: Instance) -> None:
        try:
            await self._host.run()
        except Exception:
            traceback.print_exc()
            instance.post.abandon()

    async def _tend(self) -> None:
        while True:
            await asyncio.sleep(_REPORT_SECONDS)
            self._host.forget_abandoned()
            values = (*self._host.load, self._host.tokens, self._host.run_ons, self._host.retries)
            for metric, value in zip(self._figures, values, strict=True):
                metric.set_now(value)
