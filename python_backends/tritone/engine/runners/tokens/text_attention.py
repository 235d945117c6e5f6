"""The weight that chosen attention heads gave the text as each token was sampled, read from the KV cache.

Fused attention keeps neither its weights nor its queries, and the CUDA graphs must not slow down for those
who ask for neither. But a position's key and value are linear in the layer's input, and together twice as
wide. So least squares gives that input back, and with it the query.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from vllm.distributed import get_pp_group, get_tp_group
from vllm.platforms import current_platform

from tritone.nn.decoder import CachedAttention, Decoder, Head


class TextAttention:
    def __init__(self, decoder: Decoder, width: int, dtype: torch.dtype) -> None:
        self._decoder, self._width, self._dtype = decoder, width, dtype
        self._query_maps: dict[Head, tuple[Tensor, Tensor]] = {}

    def __call__(self, heads: Sequence[Head], blocks: Tensor, positions: Tensor, text: slice) -> Tensor:
        """The heads' mean, [sequences, steps, text], for `positions` [sequences, steps] that are cached.

        `blocks` has each sequence's block table, as far as the last of all the positions.
        """
        total = torch.zeros(*positions.shape, text.stop - text.start, device=positions.device)
        for head in heads:
            if layer := self._decoder.cached_attention(head[0]):  # else another pipeline rank has it
                total += self._weights(layer, head, blocks, positions)[..., text]
        return get_pp_group().all_reduce(total) / len(heads)

    def _weights(self, layer: CachedAttention, head: Head, blocks: Tensor, positions: Tensor) -> Tensor:
        cache, ranks = _cache_of(layer), get_tp_group()
        _, local_heads, block_size, both = cache.shape
        own = layer.attend.kv_cache[blocks.gather(1, positions // block_size), :, positions % block_size]
        matrix, bias = self._query_maps.get(head) or self._solve(layer, head)
        query = ranks.all_gather(own.view(cache.dtype).flatten(2).float()) @ matrix + bias

        rank, local_head = divmod(head[1], local_heads)
        keys = layer.attend.kv_cache[blocks, local_head, :, : both // 2].view(cache.dtype).flatten(1, 2)
        keys = ranks.all_gather(keys.float()).chunk(ranks.world_size, -1)[rank]
        later = torch.arange(keys.shape[1], device=keys.device) > positions[..., None]
        return (query @ keys.mT).masked_fill_(later, -torch.inf).softmax(-1)

    def _solve(self, layer: CachedAttention, head: Head) -> tuple[Tensor, Tensor]:
        """The affine map from all of a position's keys and values to one head's scaled query."""
        cache, scale = _cache_of(layer), self._width**0.5  # the length of a normalised input
        size = cache.shape[-1] // 2
        # The layer may be sharded or quantised, so its weights are found by calling it.
        probes = scale * torch.eye(self._width + 1, self._width, dtype=self._dtype, device=cache.device)
        query, key, value = (
            get_tp_group().all_gather(part.float()).double().unflatten(1, (-1, size))
            for part in layer.qkv(probes).chunk(3, -1)
        )
        wanted = query[:, head[1]] * size**-0.5
        solved = least_squares(torch.cat([key, value], -1).flatten(1), wanted, torch.finfo(cache.dtype).eps)
        self._query_maps[head] = solved
        return solved


def least_squares(known: Tensor, wanted: Tensor, precision: float) -> tuple[Tensor, Tensor]:
    """The matrix and bias that take one affine function's result to another's.

    Each function is given by its results for an orthogonal basis, and in a last row for zero. The first is
    known only to the relative `precision`, so directions that it all but drops are damped.
    """
    a, b = known[:-1] - known[-1], wanted[:-1] - wanted[-1]
    gram = (a @ a.T).cpu()  # a GPU would first load its solver, which takes longer than solving
    gram.diagonal().add_(precision**2 / 12 * gram.diagonal().mean())
    matrix = a.T @ torch.linalg.solve(gram, b.cpu()).to(a.device)
    return matrix.float(), (wanted[-1] - known[-1] @ matrix).float()


def _cache_of(layer: CachedAttention) -> Tensor:
    """[blocks, heads, block size, key and value]. vLLM allocates an FP8 cache as bytes."""
    cache = layer.attend.kv_cache
    return cache.view(current_platform.fp8_dtype()) if cache.dtype == torch.uint8 else cache
