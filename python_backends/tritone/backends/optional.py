"""The models of a family that is off unless it is asked for.

A tritonserver that is given all of `model_repository/` loads every model, and stops if one fails. So a
model whose checkpoint is not named loads none of its code, and refuses each request.
"""

import pkgutil
import sys
from typing import Any, ClassVar

from tritone.backends.instance import Instance
from tritone.backends.model import ConcurrentModel, Model, Request
from tritone.errors import CheckpointError, NotFoundError
from tritone.tensors import Tensors


class OptionalModel:
    MODEL: ClassVar[str]  # module:class
    CHECKPOINT: ClassVar[str]  # the parameter that turns it on

    def initialize(self, args: dict[str, str]) -> None:
        try:
            Instance(args).checkpoint(self.CHECKPOINT)
        except CheckpointError as error:
            self._model: Model = _Off(str(error))
        else:
            self._model = pkgutil.resolve_name(self.MODEL)()
        self._model.initialize(args)

    def execute(self, requests: list[Any]) -> list[Any] | None:
        return self._model.execute(requests)

    def finalize(self) -> None:
        self._model.finalize()


class _Off(ConcurrentModel):
    def __init__(self, cause: str) -> None:
        self._cause = cause

    def load(self, instance: Instance) -> None:
        self._message = f"{instance.model} is off, because {self._cause}"
        print(self._message, file=sys.stderr, flush=True)

    async def answer(self, request: Request) -> Tensors:
        raise NotFoundError(self._message)
