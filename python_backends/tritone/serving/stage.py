"""How an entry model calls a stage, which is another Triton model."""

from collections.abc import Iterable, Mapping
from typing import Protocol

from tritone.core.tensors import Tensors


class Call(Protocol):
    async def __call__(
        self, inputs: Tensors, outputs: Iterable[str], parameters: Mapping[str, str] | None = None
    ) -> Tensors: ...
