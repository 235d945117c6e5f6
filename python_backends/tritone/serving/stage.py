"""How an entry model calls a stage, which is another Triton model."""

from collections.abc import Iterable, Mapping
from typing import Protocol

from tritone.core.tensors import Tensors

ALL_OUTPUTS = ()  # whichever the stage's configuration has, which can be that of an earlier release


class Call(Protocol):
    async def __call__(
        self, inputs: Tensors, outputs: Iterable[str], parameters: Mapping[str, str] | None = None
    ) -> Tensors: ...
