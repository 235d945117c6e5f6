"""Variable-length attention over packed sequences, without padding."""

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention.varlen import varlen_attn


def attend_packed(
    query: Tensor, key: Tensor, value: Tensor, lengths: list[int], cu_seqlens: Tensor
) -> Tensor:
    """Non-causal attention within each sequence. The inputs are [rows, heads, head size].

    `cu_seqlens` is int32, on the rows' device: where each sequence starts, and where the last one ends.
    """
    if query.is_cuda and query.dtype != torch.float32 and query.shape[2] % 8 == 0:
        longest = max(lengths)
        attended = varlen_attn(query, key, value, cu_seqlens, cu_seqlens, longest, longest)
        assert isinstance(attended, Tensor)
        return attended
    each = zip(*(x.transpose(0, 1)[None].split(lengths, 2) for x in (query, key, value)), strict=True)
    return torch.cat([functional.scaled_dot_product_attention(*one)[0].transpose(0, 1) for one in each])
