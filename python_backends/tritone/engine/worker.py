"""A vLLM worker: one device, its shard of the model and of the KV cache, and a `Runner`."""

import pkgutil
from typing import Any

import torch
from vllm.config import set_current_vllm_config
from vllm.distributed import graph_capture
from vllm.model_executor.model_loader import get_model
from vllm.v1.core.sched.output import SchedulerOutput
from vllm.v1.kv_cache_interface import KVCacheConfig, KVCacheSpec
from vllm.v1.outputs import ModelRunnerOutput
from vllm.v1.worker.gpu_worker import init_worker_distributed_environment
from vllm.v1.worker.worker_base import CompilationTimes, WorkerBase

from tritone.engine.attention import RowAttentionBackend
from tritone.engine.types import Report

_CPU_CACHE_BYTES = 2 << 30


class Worker(WorkerBase):
    def init_device(self) -> None:
        extra = self.vllm_config.additional_config
        self.device = torch.device(extra["devices"][self.local_rank])
        if self.device.type == "cuda":
            torch.cuda.set_device(self.device)
        # The rendezvous is a file, because torch's TCP rendezvous listens on every interface.
        init_worker_distributed_environment(
            self.vllm_config,
            self.rank,
            f"file://{extra['rendezvous']}",
            self.device.index or 0,
            self.current_platform.dist_backend,
        )

    def load_model(self, *, load_dummy_weights: bool = False) -> None:
        with set_current_vllm_config(self.vllm_config):
            self._model = get_model(vllm_config=self.vllm_config)
        self._attention = self.compilation_config.static_forward_context
        runner = pkgutil.resolve_name(self.vllm_config.additional_config["runner"])
        self._runner = runner(self.vllm_config, self._model, self.device)

    def get_model(self) -> torch.nn.Module:
        return self._model

    def get_kv_cache_spec(self) -> dict[str, KVCacheSpec]:
        return {name: layer.get_kv_cache_spec(self.vllm_config) for name, layer in self._attention.items()}

    def determine_available_memory(self) -> int:
        """Bytes for the KV cache.

        vLLM's own worker watches the GPU's free memory, which the other stages change as they load.
        This counts the worker's own allocations, and takes no more than every slot could use.
        It takes no less than the longest job needs, since vLLM would refuse to start.
        """
        layers = self.get_kv_cache_spec().values()
        longest = sum(spec.max_memory_usage_bytes(self.vllm_config) for spec in layers)
        useful = (self.scheduler_config.max_num_seqs + 1) * longest
        return max(longest, self.cache_config.kv_cache_memory_bytes or min(useful, self._spare_bytes()))

    def _spare_bytes(self) -> int:
        if self.device.type == "cpu":
            return _CPU_CACHE_BYTES
        torch.cuda.empty_cache()
        budget = self.cache_config.gpu_memory_utilization * torch.cuda.mem_get_info()[1]
        row_bytes = self.model_config.get_hidden_size() * self.model_config.dtype.itemsize
        activations = 16 * row_bytes * self.scheduler_config.max_num_batched_tokens
        return int(budget) - torch.cuda.memory_reserved() - activations

    def initialize_from_config(self, config: KVCacheConfig) -> None:
        for name, spec in self.get_kv_cache_spec().items():
            shape = RowAttentionBackend.get_kv_cache_shape(
                config.num_blocks, spec.block_size, spec.num_kv_heads, spec.head_size
            )
            self._attention[name].kv_cache = torch.empty(shape, dtype=spec.dtype, device=self.device)

    def compile_or_warm_up_model(self) -> CompilationTimes:
        eager = self.vllm_config.additional_config["eager"] or self.parallel_config.pipeline_parallel_size > 1
        if self.device.type == "cuda" and not eager:
            with graph_capture(self.device):
                self._runner.capture()
        return CompilationTimes(0.0, 0.0)

    def execute_model(self, scheduler_output: SchedulerOutput) -> ModelRunnerOutput:
        return self._runner.execute(scheduler_output)

    def collect(self) -> Report:
        return self._runner.collect()

    def get_supported_tasks(self) -> tuple[Any, ...]:
        return ("generate",)
