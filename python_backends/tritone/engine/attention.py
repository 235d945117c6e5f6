"""A vLLM attention backend in which every token is a row with its own position and block table.

Nothing in that description comes from the host once a step has begun, so a CUDA graph can advance it
and run again. The KV cache is vLLM's: [blocks, heads, block size, key and value].
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from vllm.v1.attention.backends.triton_attn import TritonAttentionBackend, TritonAttentionImpl

from tritone.engine.kernels import shared_attention
from tritone.engine.kernels.attention import attend_on_gpu


@dataclass
class RowMetadata:
    positions: Tensor  # [rows]
    blocks: Tensor  # [rows, blocks]; each row's block table
    decoding: bool  # no two rows belong to one sequence
    _cached: tuple[Tensor, Tensor] | None = None

    def entries_and_lengths(self, size: int) -> tuple[Tensor, Tensor]:
        """Each row's KV cache entry (vLLM's slot mapping) for this block size, and its context length."""
        if self._cached is None:
            block = self.blocks.gather(1, self.positions[:, None].long() // size)[:, 0]
            self._cached = block * size + self.positions % size, self.positions.int() + 1
        return self._cached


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
        rows = attn_metadata
        if kv_cache.dtype == torch.uint8:  # how vLLM allocates an FP8 cache
            kv_cache = kv_cache.view(self.fp8_dtype)
        if query.is_cuda and query.shape != key.shape:
            attend_grouped(query, key, value, kv_cache, rows, output)
        else:
            attend = attend_on_gpu if query.is_cuda else attend_in_torch
            attend(query, key, value, kv_cache, rows.positions, rows.blocks, rows.decoding, output)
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


def attend_in_torch(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    cache: Tensor,
    positions: Tensor,
    blocks: Tensor,
    decoding: bool,
    output: Tensor,
) -> None:
    """Store each row's key and value, then let it attend to its sequence up to itself."""
    positions, size = positions.long(), cache.shape[2]
    own_block = blocks.gather(1, positions[:, None] // size)[:, 0]
    cache[own_block, :, positions % size] = torch.cat([key, value], -1).to(cache.dtype)
    if decoding:
        output[:] = _read(query[:, None], cache, positions[:, None], blocks)[:, 0]
        return
    lengths = blocks[:, 0].unique_consecutive(return_counts=True)[1].tolist()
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
    at = torch.minimum(at, positions[:, -1:])
    slots = blocks.gather(1, at // size).long() * (heads * size) + at % size
    entries = slots[:, None] + size * torch.arange(heads, device=cache.device)[:, None]
    key, value = functional.embedding(entries, cache.flatten(0, 2)).to(query.dtype).chunk(2, -1)
    attended = functional.scaled_dot_product_attention(
        query.transpose(1, 2), key, value, visible[:, None], enable_gqa=query.shape[2] != heads
    )
    return attended.transpose(1, 2)
