"""Some kernels replace a library's only where they are tuned."""

import torch
from torch import Tensor


def is_half_on_hopper(x: Tensor) -> bool:
    return x.is_cuda and x.dtype.itemsize == 2 and torch.cuda.get_device_capability(x.device)[0] == 9
