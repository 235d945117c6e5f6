"""The attention of an encoder over packed sources, and of a decoder's beams over vLLM's paged cache."""

from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional
from vllm.forward_context import get_forward_context
from vllm.model_executor.layers.attention import Attention

from tritone.engine.attention import store_in_torch
from tritone.engine.kernels import absorbed_attention, packed_attention, shared_attention
from tritone.engine.kernels.absorbed_attention import Sources
from tritone.engine.kernels.hopper import is_half_on_hopper
from tritone.nn.layers import DecoderAttention
from tritone.nn.packed import attend_packed


@dataclass
class SourceMetadata:
    lengths: list[int]
    cu_seqlens: Tensor  # [sources + 1]
    entries: Tensor  # the slot mapping of the cached rows: block times the block size, plus offset


@dataclass
class BeamMetadata:
    blocks: Tensor  # [searches, blocks]
    sources: Tensor  # [searches]; how many entries each source has
    kv_lengths: Tensor  # [2, searches]; how many entries to read of the source, and of the beams
    indirection: Tensor  # [searches, beams, positions]
    entries: Tensor  # [rows]
    absorbed: Sources | None  # the encoder's output, if it stands in for the sources' entries


class PackedAttention(nn.Module):
    def __init__(self, heads: int) -> None:
        super().__init__()
        self.heads = heads

    def forward(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        sources: SourceMetadata = get_forward_context().attn_metadata
        q, k, v = (x.unflatten(1, (self.heads, -1)) for x in (query, key, value))
        attend = packed_attention.attend if is_half_on_hopper(q) and q.shape[2] == 64 else attend_packed
        return attend(q, k, v, sources.lengths, sources.cu_seqlens).flatten(1)


class BeamAttention(DecoderAttention):
    def __init__(self, paged: Attention) -> None:
        """`paged` is a vLLM attention layer. It is there only so that vLLM allocates a KV cache."""
        super().__init__(paged.num_heads)
        self.paged = paged

    def store_cross_kv(self, key: Tensor, value: Tensor) -> None:
        store = shared_attention.store if key.is_cuda else store_in_torch
        store(key, value, self._cache(), get_forward_context().attn_metadata.entries)

    def cross_attend(self, query: Tensor, key_proj: nn.Module, value_proj: nn.Module) -> Tensor:
        sources: Sources | None = get_forward_context().attn_metadata.absorbed
        if sources is None:
            return self._attend(query, self_attention=False)
        keys, values = (cast(Tensor, p.weight).unflatten(0, (self.heads, -1)) for p in (key_proj, value_proj))
        attend = absorbed_attention.attend if query.is_cuda else absorbed_in_torch
        return attend(query, keys, values, cast(Tensor, value_proj.bias), sources)

    def forward(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        self.store_cross_kv(key, value)  # the beams' own keys and values are stored in the same way
        return self._attend(query, self_attention=True)

    def _attend(self, query: Tensor, self_attention: bool) -> Tensor:
        beams: BeamMetadata = get_forward_context().attn_metadata
        attend = shared_attention.attend if query.is_cuda else attend_in_torch
        past = (beams.sources, beams.indirection) if self_attention else None
        return attend(query, self._cache(), beams.blocks, beams.kv_lengths[int(self_attention)], past)

    def _cache(self) -> Tensor:
        cache = self.paged.kv_cache
        return cache.view(torch.float8_e4m3fn) if cache.dtype == torch.uint8 else cache


def attend_in_torch(
    query: Tensor, cache: Tensor, blocks: Tensor, counts: Tensor, past: tuple[Tensor, Tensor] | None
) -> Tensor:
    """The beams of each search attend to its first `counts` entries.

    With `past`, which is (source lengths, cache indirection), each attends to its own decoded tokens instead.
    """
    _, heads, size, _ = cache.shape
    queries = query.unflatten(0, (len(blocks), -1)).unflatten(2, (heads, -1)).transpose(1, 2)
    output, width = torch.zeros_like(queries), queries.shape[2]
    for search, count in enumerate(counts.tolist()):
        if count:
            start, at = int(past[0][search]) if past else 0, torch.arange(count, device=query.device)
            pages = cache.index_select(0, blocks[search, start // size : -(-(start + count) // size)])
            entries = pages.transpose(0, 1).flatten(1, 2)[None, :, start % size : start % size + count]
            visible = past[1][search, :, at // width] == at % width if past else None
            key, value = entries.to(query.dtype).chunk(2, -1)
            output[search] = functional.scaled_dot_product_attention(
                queries[search, None], key, value, visible
            )
    return output.transpose(1, 2).reshape(query.shape)


def absorbed_in_torch(
    query: Tensor, key_weight: Tensor, value_weight: Tensor, bias: Tensor, sources: Sources
) -> Tensor:
    """Each query attends to its source's rows, as if they had been projected to keys and values."""
    heads, size, _ = key_weight.shape
    queries = torch.einsum("nhs,hsw->nhw", query.unflatten(1, (heads, size)), key_weight) * size**-0.5
    mixed = torch.empty_like(queries)
    for search, (slot, length) in enumerate(
        zip(sources.slots.tolist(), sources.lengths.tolist(), strict=True)
    ):
        rows = sources.states[slot, :length]
        mixed[search] = (queries[search] @ rows.T).softmax(-1) @ rows
    return torch.einsum("nhw,hsw->nhs", mixed, value_weight).flatten(1) + bias
