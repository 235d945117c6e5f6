"""Copies between the host and a device that make neither wait."""

import torch
from torch import Tensor

from tritone.core.tensors import Array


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


def to_host(tensor: Tensor) -> Tensor:
    """A copy, which is complete once a `Mark` that is made after it has passed."""
    return tensor.to("cpu", non_blocking=True, copy=True)
