"""What the entry models of every family have in common. They admit requests, and call the stages."""

from functools import partial
from typing import ClassVar

from tritone.backends.instance import Instance
from tritone.backends.model import ConcurrentModel, Request
from tritone.backends.warmup import Warmup
from tritone.backends.wire import Callee
from tritone.core import liveness
from tritone.core.tensors import Tensors
from tritone.serving.abandonment import AbandonableCall
from tritone.serving.engine_rpc.client import EngineClient

_MAX_ENGINES = 64  # one poll stays open with each


class EntryModel(ConcurrentModel):
    STEM: ClassVar[str]  # how the model's own name begins, after any prefix

    def load(self, instance: Instance) -> None:
        self._instance = instance
        self.max_characters = instance.number("max_characters", 1_000_000)
        self.admission = self.new_admission(instance)
        self.background(self.readiness.report(self.metrics))
        self._warmup = Warmup(instance.config, super().handle)

    def read(self, request: Request) -> None:
        self._warmup.notice(request)
        super().read(request)

    async def handle(self, request: Request) -> Tensors:
        return await (self._warmup.answer(request) if request in self._warmup else super().handle(request))

    def stage(self, model: str, calls: int, needed: bool = True) -> Callee:
        """A client for another model, with at most `calls` in flight. If `needed`, readiness rests on it."""
        return self._callee(model, min(calls, self._instance.number("max_stage_calls", calls)), needed)

    def slow_stage(self, model: str, calls: int, placeholder: Tensors) -> AbandonableCall:
        """As `stage`, for calls that must stop when their caller leaves. The model accepts `placeholder`."""
        return AbandonableCall(self.stage(model, calls), calls, self.stage(model, 1), placeholder)

    def engine(self, model: str) -> EngineClient:
        return EngineClient(self.stage(model, 4), self._callee(model, _MAX_ENGINES))

    def _callee(self, model: str, calls: int, needed: bool = True) -> Callee:
        name = self._instance.sibling(model, self.STEM)
        if needed:
            self.readiness.needed.add(name)
        stage, losses = Callee(name, calls), partial(self._instance.lock.count, liveness.losses_of(name))
        self.background(stage.watch(self._instance.number("stage_timeout_seconds", 300), losses))
        return stage
