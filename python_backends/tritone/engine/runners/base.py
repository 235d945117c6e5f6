"""What the worker, the scheduler and the engine's options ask of every runner."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import torch
from torch import Tensor
from vllm.config import VllmConfig
from vllm.v1.core.sched.output import SchedulerOutput
from vllm.v1.outputs import ModelRunnerOutput

from tritone.core.tensors import Array
from tritone.engine.model import PagedDecoder
from tritone.engine.types import DecoderSpec, Progress, State


class StepOutput(ModelRunnerOutput):
    def progress(self, name: str, tokens: list[int], state: State) -> Progress | None:
        """One job's output in this step, given the tokens that the scheduler kept and the job's state."""
        raise NotImplementedError


class Runner(ABC):
    TOKENS_PER_STEP: ClassVar[int] = 8  # unless the operator says otherwise
    # Whether a job takes all its KV cache, `job.entries`, as it starts, and is prefilled in one step.
    RESERVES_CACHE: ClassVar[bool] = False

    @staticmethod
    def max_entries(spec: DecoderSpec) -> int:
        """The most tokens that one job can have in the KV cache."""
        return spec.max_length

    @staticmethod  # noqa: B027
    def check(spec: DecoderSpec, options: dict[str, Any]) -> None:
        """Raise `ValueError` for options of vLLM's that this runner cannot follow."""

    def __init__(self, config: VllmConfig, model: PagedDecoder, device: torch.device) -> None:
        self._config, self._spec, self._device = config, model.spec, device
        self._tokens_per_step: int = config.additional_config["tokens_per_step"]
        self._slots: int = config.scheduler_config.max_num_seqs
        self._max_blocks: int = -(-config.model_config.max_model_len // config.cache_config.block_size)

    @abstractmethod
    def capture(self) -> None:
        """Record the CUDA graphs. Without this call, it runs eagerly."""

    @abstractmethod
    def execute(self, step: SchedulerOutput) -> StepOutput: ...


def upload(buffer: Tensor, values: Array, padded: int = 0) -> None:
    """Fill the start of a device buffer, and zero what follows up to row `padded`."""
    buffer[: len(values)].copy_(torch.from_numpy(values).to(buffer.device, non_blocking=True))
    if padded > len(values):
        buffer[len(values) : padded].zero_()
