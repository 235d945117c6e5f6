"""Compiles for Hopper, with no GPU, each Triton kernel of the full-size talker. Prints a line for each."""

from unittest import mock

import torch
from compiling import compile_for_hopper

from tritone.engine.kernels import normed_attention, shared_attention
from tritone.engine.kernels.gumbel import sample_on_gpu
from tritone.nn import cuda, rotary
from tritone.nn.heads import Heads

HEADS = Heads(16, 8, 128, 1e6, 16)


def launch_all(_folder, dtype):
    """On tensors that hold no data."""
    with torch.device("meta"), mock.patch.object(cuda, "supported", lambda *_: dtype.itemsize == 2):
        norm, paged = rotary.QkNorm(128, 1e-6).to(dtype), torch.empty(9, 8, 16, 256, dtype=dtype)
        for rows in (1, 768):
            qkv, numbers = torch.empty(rows, 4096, dtype=dtype), torch.empty(rows, 392, dtype=torch.int32)
            query, key, value = rotary.split(qkv, HEADS)
            positions, kept = numbers[:, 0].long(), qkv.new_empty(768, 16, 128)
            normed_attention.norm_and_rotate(qkv, HEADS, positions, norm, kept)
            normed_attention.attend_step(qkv, HEADS, qkv.new_empty(rows, 16, 2048), 3, norm)
            shared_attention.store(key.flatten(1), value.flatten(1), paged, positions)
            shared_attention.attend_grouped(query, paged, numbers[:, 22:], positions.int(), kept[:rows])
        for logits in (torch.empty(1, 3072), torch.empty(1, 2048, dtype=dtype)):
            sample_on_gpu(logits, torch.empty(1, 8), torch.empty(1, 16)[:, 0], torch.empty(2**22))


compile_for_hopper(launch_all)
