"""A vLLM attention backend in which every token is a row with its own position and block table.

Nothing in that description comes from the host once a step has begun, so a CUDA graph can advance it
and run again. The KV cache is vLLM's: [blocks, heads, block size, key and value].
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from vllm.v1.attention.backends.triton_attn import TritonAttentionBackend, TritonAttentionImpl

from tritone.engine.kernels import shared_attention
from tritone.engine.kernels.attention import RowMetadata, attend_on_gpu


class RowAttention(TritonAttentionImpl):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.supports_quant_query_input = False

    def forward(
        self,
        layer: torch.nn.Module,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        kv_cache: Tensor,
        attn_metadata: RowMetadata,
        output: Tensor,
        **_: Any,
    ) -> Tensor:
        if kv_cache.dtype == torch.uint8:  # how vLLM allocates an FP8 cache
            kv_cache = kv_cache.view(self.fp8_dtype)
        on_gpu = attend_on_gpu if query.shape == key.shape else attend_grouped
        (on_gpu if query.is_cuda else attend_in_torch)(query, key, value, kv_cache, attn_metadata, output)
        return output


class RowAttentionBackend(TritonAttentionBackend):
    forward_includes_kv_cache_update = True

    @staticmethod
    def get_impl_cls() -> type[RowAttention]:
        return RowAttention


def attend_grouped(
    query: Tensor, key: Tensor, value: Tensor, cache: Tensor, rows: RowMetadata, output: Tensor
) -> None:
    entries, counts = rows.entries_and_lengths(cache.shape[2])
    shared_attention.store(key.flatten(1), value.flatten(1), cache, entries)
    shared_attention.attend_grouped(query, cache, rows.blocks, counts, output)


def store_in_torch(key: Tensor, value: Tensor, cache: Tensor, entries: Tensor) -> None:
    _, heads, size, _ = cache.shape
    both = torch.cat([x.unflatten(1, (heads, -1)) for x in (key, value)], -1)
    cache[entries // size, :, entries % size] = both.to(cache.dtype)


def attend_in_torch(
    query: Tensor, key: Tensor, value: Tensor, cache: Tensor, rows: RowMetadata, output: Tensor
) -> None:
    """Store each row's key and value, then let it attend to its sequence up to itself."""
    positions, blocks = rows.positions.long(), rows.blocks
    store_in_torch(key.flatten(1), value.flatten(1), cache, rows.entries_and_lengths(cache.shape[2])[0])
    if rows.decoding:
        output[:] = _read(query[:, None], cache, positions[:, None], blocks)[:, 0]
        return
    lengths = blocks.unique_consecutive(return_counts=True, dim=0)[1].tolist()
    for q, at, table, out in zip(
        *(x.split(lengths) for x in (query, positions, blocks, output)), strict=True
    ):
        out[:] = _read(q[None], cache, at[None], table[:1])[0]


def _read(query: Tensor, cache: Tensor, positions: Tensor, blocks: Tensor) -> Tensor:
    """query is [sequences, rows, heads, size], positions [sequences, rows], blocks [sequences, blocks]."""
    _, heads, size, _ = cache.shape
    at = torch.arange(int(positions.max()) + 1, device=cache.device)
    visible = at <= positions[..., None]
    # Past a sequence's end, its blocks hold stale values. Even masked, a NaN would spread.
    at = torch.minimum(at, positions.amax(1, keepdim=True))
    slots = blocks.gather(1, at // size).long() * (heads * size) + at % size
    entries = slots[:, None] + size * torch.arange(heads, device=cache.device)[:, None]
    key, value = functional.embedding(entries, cache.flatten(0, 2)).to(query.dtype).chunk(2, -1)
    attended = functional.scaled_dot_product_attention(
        query.transpose(1, 2), key, value, visible[:, None], enable_gqa=query.shape[2] != heads
    )
    return attended.transpose(1, 2)
