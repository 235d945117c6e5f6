"""Turns an operator's vLLM options and a decoder's sizes into vLLM's configuration."""

import dataclasses
import json
import os
import pkgutil
from pathlib import Path
from typing import Any

from tritone.engine import plugin
from tritone.engine.types import MEMORY_SHARE, DecoderSpec

_DEFAULTS = {
    "block_size": 16,
    "gpu_memory_utilization": MEMORY_SHARE,
    "max_num_batched_tokens": 8192,
    "max_num_seqs": 768,
}
_UNSUPPORTED = {"attention_backend", "attention_config", "data_parallel_size", "enable_lora"} | {
    "kv_transfer_config",
    "speculative_config",
}


def prepare_environment(device_type: str) -> None:
    """Call this before vLLM is imported: it picks its platform once. Worker processes inherit it."""
    os.environ[plugin.DEVICE_VARIABLE] = device_type
    os.environ["VLLM_USE_V2_MODEL_RUNNER"] = "0"  # neither runs, but the check for V2 fails on a CPU
    os.environ["VLLM_WORKER_MULTIPROC_METHOD"] = "spawn"
    os.environ["VLLM_NO_USAGE_STATS"] = "1"
    os.environ.setdefault("VLLM_LOGGING_LEVEL", "ERROR")
    os.environ.setdefault("VLLM_CPU_OMP_THREADS_BIND", "nobind")  # or each rank needs a NUMA node
    # Or importing vLLM starts a C++ build of quantised kernels, which otherwise waits for their first use.
    os.environ.setdefault("HUMMING_DISABLE_PARALLEL_BUILD", "1")
    os.environ.setdefault("VLLM_HOST_IP", "127.0.0.1")
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    os.environ.setdefault("NCCL_SOCKET_IFNAME", "lo")


def vllm_config(
    spec: DecoderSpec, runner: str, devices: list[str], options: dict[str, Any], folder: Path
) -> Any:
    """`options` are vLLM's engine arguments and `tokens_per_step`. `folder` must outlive the engine."""
    from vllm import EngineArgs
    from vllm.plugins import load_general_plugins

    runner_class = pkgutil.resolve_name(runner)
    options = _DEFAULTS | {"tokens_per_step": runner_class.TOKENS_PER_STEP} | options
    runner_class.check(spec, options)
    tokens_per_step = options.pop("tokens_per_step")
    ranks = options.get("tensor_parallel_size", 1) * options.get("pipeline_parallel_size", 1)
    if devices == ["cpu"]:
        devices = devices * ranks
    # Room for the tokens that a step makes past a sequence's end, and for vLLM's unused block 0.
    max_length = runner_class.max_entries(spec) + tokens_per_step + options["block_size"]
    fixed = {
        "model": str(folder),
        "load_format": plugin.LOAD_FORMAT,
        "skip_tokenizer_init": True,
        "max_model_len": max_length,
        "worker_cls": "tritone.engine.worker.Worker",
        "scheduler_cls": "tritone.engine.scheduler.MultiTokenScheduler",
        "distributed_executor_backend": "uni" if ranks == 1 else "mp",
        "scheduling_policy": "priority",
        "async_scheduling": False,
        "enable_prefix_caching": runner_class.SHARES_PREFIX,
        "compilation_config": {"mode": 0, "cudagraph_mode": "NONE"},  # the runner captures its own graphs
        "additional_config": {
            "decoder": dataclasses.asdict(spec),
            "devices": devices,
            "eager": options.pop("enforce_eager", False),
            "rendezvous": str(folder / "rendezvous"),
            "reserves_cache": runner_class.RESERVES_CACHE,
            "runner": runner,
            "tokens_per_step": tokens_per_step,
        },
    }
    if refused := sorted(options.keys() & (fixed.keys() | _UNSUPPORTED)):
        raise ValueError(f"these vLLM options cannot be set for this model: {', '.join(refused)}")
    if options.get("kv_cache_dtype", "auto") not in ("auto", "fp8", "fp8_e4m3"):
        raise ValueError("kv_cache_dtype must be auto or fp8")
    if not 1 <= tokens_per_step <= options["block_size"]:
        raise ValueError(f"tokens_per_step must be from 1 to block_size, which is {options['block_size']}")
    if len(devices) != ranks:
        raise ValueError(
            f"tensor_parallel_size times pipeline_parallel_size is {ranks}, but the instance has "
            f"{len(devices)} GPU(s): give it kind KIND_MODEL and list them in the parameter 'gpus'"
        )

    sizes = {"n_layer": spec.layers, "n_embd": spec.width, "n_head": spec.heads, "n_positions": max_length}
    tokens = {"vocab_size": spec.vocab, "bos_token_id": None, "eos_token_id": None}
    description = {"model_type": "gpt2", "architectures": [plugin.ARCHITECTURE]} | sizes | tokens
    (folder / "config.json").write_text(json.dumps(description), encoding="utf-8")
    load_general_plugins()
    config = EngineArgs(**options, **fixed).create_engine_config()
    if runner_class.RESERVES_CACHE:  # set afterwards, or vLLM would want a step to hold max_model_len tokens
        config.scheduler_config.enable_chunked_prefill = False
    return config
