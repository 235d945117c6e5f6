"""Half precision in the vocoder: sums that must not overflow, and what a caller gets if something does."""

import asyncio

import numpy as np
import pytest
import torch

from support import DEVICE
from tritone.core.errors import TritoneError
from tritone.families.xtts.kernels.convolution import convolve
from tritone.serving.vocoder import VocoderClient


def test_residual_blocks_are_summed_in_float32():
    """Three results of 40,000 add up to more than float16 holds, but their mean does not."""
    with DEVICE:
        large = torch.full((64, 16), 40_000.0).half()
        weight, bias, owners = torch.zeros(3, 16, 16).half(), torch.zeros(16), torch.zeros(1).int()
    assert torch.equal(convolve(large, weight, bias, owners, residual=large, others=[large, large]), large)


class Echo(VocoderClient):
    def share(self, work):
        return 0.1

    def samples(self, work):
        return len(work)

    def pack(self, batch):
        return {"audio": np.concatenate(batch)}


@pytest.mark.parametrize("deadline", [0, 1e12])
async def test_a_nan_fails_its_own_request_and_no_other_in_the_batch(deadline):
    async def call(inputs, outputs):
        batches.append(len(inputs["audio"]))
        return inputs

    client, batches = Echo(call), []
    works = np.float32([0.5, 0.25]), np.float32([0, np.nan, 1]), np.float32([])
    good, bad, empty = await asyncio.gather(
        *(client.render(work, deadline) for work in works), return_exceptions=True
    )
    assert batches == [5]
    assert good.tolist() == [0.5, 0.25] and empty.tolist() == []
    assert type(bad) is TritoneError and "dtype" in str(bad)
