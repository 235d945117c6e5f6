"""A Triton model around one engine. It answers plain requests, and those of `serving.engine_rpc`."""

import asyncio
import json
import sys
import traceback
from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from tritone.backends.device import DeviceModel
from tritone.backends.instance import Instance
from tritone.backends.model import Request
from tritone.core import liveness, shared_memory, tensors
from tritone.core.tensors import Tensors
from tritone.engine.engine import Engine
from tritone.engine.types import DecoderSpec, EngineSpec, JobWithRetries
from tritone.serving.engine_rpc import messages
from tritone.serving.engine_rpc.server import EngineServer

_REPORT_SECONDS = 0.2
# Of one plain request's sequences, in the engine. On a CPU, each one slows every other caller's steps.
_AT_ONCE_ON_CPU, _AT_ONCE_ON_GPU = 16, 768
_INT32_MAX = 2**31 - 1
_METRICS = {
    "engine_running": "Sequences that vLLM is generating",
    "engine_waiting": "Sequences that wait for a slot or for KV cache",
    "engine_kv_cache_usage": "Share of the KV cache in use",
    "engine_preemptions_total": "Times that vLLM set a sequence aside for lack of KV cache",
    "engine_tokens_total": "Tokens generated",
    "engine_run_ons_total": "Sequences that were cut off because they did not stop by themselves",
    "engine_retries_total": "Sequences that were generated again for that reason",
    "server_restarts": "Times that tritone serve has started the whole server again",
    "server_reloads": "Times that tritone serve has loaded one model again",
}


class EngineModel(DeviceModel):
    ENGINE: ClassVar[EngineSpec]

    @abstractmethod
    def decoder_spec(self, instance: Instance) -> DecoderSpec: ...

    @abstractmethod
    def jobs(self, inputs: Tensors) -> list[JobWithRetries]: ...

    def load(self, instance: Instance) -> None:
        super().load(instance)
        if (free := shared_memory.free_bytes()) < shared_memory.ENOUGH_BYTES:
            warning = f"only {free >> 20} MiB of shared memory is free, so long or many requests will fail"
            print(f"tritone: {warning}; {shared_memory.ADVICE}", file=sys.stderr, flush=True)
        options = {"dtype": instance.dtype_name, **self._defaults(instance)}
        options |= instance.options(self.ENGINE.parameter)
        self._engine = self.thread.submit(
            Engine, self.decoder_spec(instance), self.ENGINE.runner, instance.devices, options
        ).result()
        self._server = EngineServer(self._engine, self.thread, self.jobs)
        self._at_once = _AT_ONCE_ON_CPU if instance.devices == ["cpu"] else _AT_ONCE_ON_GPU
        self._engine_metrics = [
            (self.metrics.counter if name.endswith("_total") else self.metrics.gauge)(name, description)
            for name, description in _METRICS.items()
        ]
        self._admission = self.new_admission(instance)
        self.background(self._run(instance))
        self.background(self._report(instance))

    async def answer(self, request: Request) -> Tensors:
        if message := messages.decode(request.inputs, json.loads(request.parameters or "{}")):
            return messages.encode_response(await self._server.handle(message))  # its sender admitted it
        with self._admission:
            return messages.pack(await self._server.generate(request.inputs, self._at_once))

    def close(self) -> None:
        self.thread.submit(self._engine.close).result()
        super().close()

    def _defaults(self, instance: Instance) -> Mapping[str, object]:
        card = instance.card_bytes
        return self.ENGINE.defaults(card, instance.usable_bytes) if card else self.ENGINE.options

    async def _run(self, instance: Instance) -> None:
        try:
            await self._server.run()
        except Exception:
            traceback.print_exc()
            instance.lock.abandon(traceback.format_exc())

    async def _report(self, instance: Instance) -> None:
        server = self._server
        while True:
            await asyncio.sleep(_REPORT_SECONDS)
            server.forget_abandoned()
            values: tuple[float, ...] = (*server.load, server.tokens, server.run_ons, server.retries)
            values += tuple(map(instance.lock.count, (liveness.RESTARTS, liveness.RELOADS)))
            for metric, value in zip(self._engine_metrics, values, strict=True):
                metric.set_now(value)


def seeds(inputs: Tensors, count: int) -> list[tuple[int, int]]:
    """Each segment of a request has a seed of its own."""
    seed, first = tensors.seed(inputs), tensors.integer(inputs, "first_segment", 0, 0, _INT32_MAX)
    return [(first + number, seed) for number in range(count)]
