"""Checkpoints with random weights, in Xiaomi's layouts. They make noise, at the real model's cost."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from random_weights import vocabulary
from random_weights.files import save, write_json
from random_weights.initializer import Initializer, Tensors
from random_weights.mimo import codec, llm, steering


@dataclass(frozen=True)
class Size:
    llm: Mapping[str, Any]  # each checkpoint's config.json
    codec: Mapping[str, Any]
    dtype: torch.dtype
    shards: int
    steer: Callable[[Tensors, vocabulary.Vocabulary], None]


SMALL = Size(llm.SMALL, codec.SMALL, torch.float32, 3, steering.mix_at_random)
FULL = Size(llm.FULL, codec.FULL, torch.bfloat16, 12, steering.interleave)


def write(folder: Path, size: Size, device: str | torch.device = "cpu") -> None:
    """Makes `folder`/llm and `folder`/tokenizer. The weights are drawn on `device`, which holds them all."""
    llm_folder, codec_folder = folder / "llm", folder / "tokenizer"
    for place, config in ((llm_folder, size.llm), (codec_folder, size.codec)):
        place.mkdir(parents=True, exist_ok=True)
        write_json(place / "config.json", {**config, "torch_dtype": str(size.dtype).removeprefix("torch.")})

    with ThreadPoolExecutor(size.shards + 1) as threads:
        tensors = codec.draw(size.codec, Initializer(size.dtype, device))
        saving = [threads.submit(save, tensors, codec_folder / "model.safetensors")]

        tensors = llm.draw(size.llm, Initializer(size.dtype, device))
        ordinary = size.llm["vocab_size"] - len(llm.SPECIAL_TOKENS) - llm.UNUSED_ROWS
        size.steer(tensors, vocabulary.write(llm_folder, ordinary, llm.SPECIAL_TOKENS))
        shards = _sharded(tensors, size.shards)
        saving += [threads.submit(save, shard, llm_folder / file) for file, shard in shards.items()]
        for job in saving:
            job.result()

    index = {
        "metadata": {"total_size": sum(tensor.nbytes for tensor in tensors.values())},
        "weight_map": {name: file for file, shard in shards.items() for name in shard},
    }
    write_json(llm_folder / "model.safetensors.index.json", index)


def _sharded(tensors: Tensors, count: int) -> dict[str, Tensors]:
    """Files of about the same size."""
    shards: list[Tensors] = [{} for _ in range(count)]
    for name, tensor in tensors.items():
        min(shards, key=lambda shard: sum(held.nbytes for held in shard.values()))[name] = tensor
    return {f"model-{n:05}-of-{count:05}.safetensors": shard for n, shard in enumerate(shards, 1)}
