"""Copies between the host and a device that make neither wait."""

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tritone.core.tensors import Array

_ALIGNMENT = 256


class Mark:
    """A point in the work that is queued on a device. A CPU does its work at once."""

    def __init__(self, device: torch.device) -> None:
        self._event = torch.cuda.current_stream().record_event() if device.type == "cuda" else None

    def wait(self) -> None:
        if self._event:
            self._event.synchronize()


def to_device(values: Array, device: torch.device) -> Tensor:
    """Through pinned memory, so that the host does not wait for the work that is queued."""
    tensor = torch.from_numpy(values)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


def to_device_together(arrays: Sequence[Array], device: torch.device) -> list[Tensor]:
    """`to_device` for several arrays, in one copy."""
    if device.type != "cuda":
        return [torch.from_numpy(array) for array in arrays]
    starts = [0, *itertools.accumulate(-(-array.nbytes // _ALIGNMENT) * _ALIGNMENT for array in arrays)]
    staged = torch.empty(starts.pop(), dtype=torch.uint8, pin_memory=True)
    for array, start in zip(arrays, starts, strict=True):
        np.ndarray(array.shape, array.dtype, staged.numpy(), start)[:] = array
    copied = staged.to(device, non_blocking=True)
    return [
        copied[start : start + array.nbytes].view(getattr(torch, array.dtype.name)).view(array.shape)
        for array, start in zip(arrays, starts, strict=True)
    ]


def to_host(tensor: Tensor) -> Tensor:
    """A copy, which is complete once a `Mark` that is made after it has passed."""
    return tensor.to("cpu", non_blocking=True, copy=True)
