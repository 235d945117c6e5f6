"""What each `model.py` gives Triton: a model whose code is imported only if its family is on.

A tritonserver loads every folder of its repository, and stops if one fails. So a model that is off loads,
and refuses each request.
"""

import os
import pkgutil
import sys
from typing import Any, ClassVar

from tritone.backends import warmup
from tritone.backends.instance import Instance
from tritone.backends.model import ConcurrentModel, Model, Request
from tritone.core.errors import CheckpointError, NotFoundError
from tritone.core.liveness import MODELS_OFF
from tritone.core.tensors import Tensors


class OptionalModel:
    MODEL: ClassVar[str]  # module:class
    CHECKPOINT: ClassVar[str] = ""  # a parameter without which it is off

    def initialize(self, args: dict[str, str]) -> None:
        cause = _why_off(Instance(args), self.CHECKPOINT)
        self._model: Model = _Off(cause) if cause else pkgutil.resolve_name(self.MODEL)()
        self._model.initialize(args)

    def execute(self, requests: list[Any]) -> list[Any] | None:
        return self._model.execute(requests)

    def is_ready(self) -> bool:
        return self._model.is_ready()

    def finalize(self) -> None:
        self._model.finalize()


def optional_model(path: str, checkpoint: str = "") -> type[OptionalModel]:
    return type("OptionalModel", (OptionalModel,), {"MODEL": path, "CHECKPOINT": checkpoint})


def _why_off(instance: Instance, checkpoint: str) -> str:
    if instance.model in os.environ.get(MODELS_OFF, "").split(","):
        return "the server's --families leaves it out"
    try:
        if checkpoint:
            instance.checkpoint(checkpoint)
    except CheckpointError as error:
        return str(error)
    return ""


class _Off(ConcurrentModel):
    def __init__(self, cause: str) -> None:
        self._cause = cause

    def load(self, instance: Instance) -> None:
        self._message = f"{instance.model} is off, because {self._cause}"
        print(self._message, file=sys.stderr, flush=True)
        self._warmups = warmup.requests_in(instance.config)

    async def handle(self, request: Request) -> Tensors:
        if self._warmups:  # refusing one would stop the server from starting
            self._warmups -= 1
            return {}
        return await super().handle(request)

    async def answer(self, request: Request) -> Tensors:
        raise NotFoundError(self._message)

    check_health = answer
