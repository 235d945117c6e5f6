"""What the worker, the scheduler and the engine's options ask of every runner."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import torch
from torch import Tensor
from vllm.config import VllmConfig
from vllm.v1.core.sched.output import SchedulerOutput
from vllm.v1.outputs import ModelRunnerOutput

from tritone.core.tensors import Array
from tritone.engine.model import PagedDecoder
from tritone.engine.types import AnyJob, DecoderSpec, Report
from tritone.nn.transfers import to_device


class Runner(ABC):
    """`execute` starts a step's work, and `collect` waits for results, so the host can work meanwhile."""

    TOKENS_PER_STEP: ClassVar[int] = 8  # unless the operator says otherwise
    # Whether a job takes all its KV cache, `job.entries`, as it starts, and is prefilled in one step.
    RESERVES_CACHE: ClassVar[bool] = False
    SHARES_PREFIX: ClassVar[bool] = False  # whether its jobs have a `prefix_hash`

    @staticmethod
    def max_entries(spec: DecoderSpec) -> int:
        """The most tokens that one job can have in the KV cache."""
        return spec.max_length

    @staticmethod
    def reserved_entries(config: VllmConfig, job: AnyJob) -> int:
        """With `RESERVES_CACHE`, the KV cache entries that a job takes."""
        return job.entries  # type: ignore[union-attr]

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
    def execute(self, step: SchedulerOutput) -> ModelRunnerOutput:
        """Returns `step_output`."""

    @abstractmethod
    def collect(self) -> Report:
        """The runner decides when a job has ended. What it reports after that is dropped."""


def step_output(counts: Mapping[str, int]) -> ModelRunnerOutput:
    """Tells vLLM how many tokens each scheduled request gains. It never sees the real ones."""
    indices = {name: index for index, name in enumerate(counts)}
    return ModelRunnerOutput(list(counts), indices, [[0] * count for count in counts.values()])


def upload(buffer: Tensor, values: Array, padded: int = 0) -> None:
    """Fill the start of a device buffer, and zero what follows up to row `padded`."""
    buffer[: len(values)].copy_(to_device(values, buffer.device))
    if padded > len(values):
        buffer[len(values) : padded].zero_()
