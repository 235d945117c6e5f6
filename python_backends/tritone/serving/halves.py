"""Rows of float16 in a tensor that a model's configuration declares as float32.

Latents that were computed in float16 then cross Triton's shared memory at half the size, with no loss, and
with the configurations that users already have. A first row of one particular NaN marks them.
"""

from collections.abc import Sequence

import numpy as np

from tritone.core.tensors import Array

_MARK = 0x7FC0F16F


def pack(parts: Sequence[Array]) -> Array:
    """The parts' rows, end to end, as float32."""
    if any(part.dtype != np.float16 for part in parts) or parts[0].shape[1] % 2:
        return np.concatenate(parts, dtype=np.float32)
    mark = np.full((1, parts[0].shape[1] // 2), _MARK, np.uint32).view(np.float16)
    return np.concatenate([mark, *parts]).view(np.float32)


def unpack(rows: Array) -> Array:
    marked = rows.size and rows.view(np.uint32).flat[0] == _MARK
    return rows[1:].view(np.float16) if marked else rows
