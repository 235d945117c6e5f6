"""CUDA graphs for a function whose only variable is how many rows it works on."""

import bisect
from collections.abc import Callable

import torch


def bucket_sizes(smallest: int, largest: int, per_doubling: int = 2) -> list[int]:
    """Sizes from `smallest` to `largest`: multiples of `smallest`, ever further apart."""
    sizes, size = [], smallest
    while size < largest:
        sizes.append(size)
        size += max(smallest, (1 << size.bit_length() - 1) // per_doubling)
    return [*sizes, largest]


class Graphed:
    """Runs `work(rows)`, which must read and write only buffers that outlive it.

    Until `capture` is called, which needs a GPU, it runs eagerly and needs no padding.
    """

    def __init__(self, work: Callable[[int], None], sizes: list[int]) -> None:
        self._work = work
        self._sizes = sizes
        self._graphs: dict[int, torch.cuda.CUDAGraph] = {}

    def capture(self, pool: "torch.cuda._POOL_HANDLE", reset: Callable[[], None] = lambda: None) -> None:
        """Record every size on the current stream, which must not be the default one."""
        for size in reversed(self._sizes):  # the largest first, so that the others reuse its memory
            reset()
            self._work(size)  # compiles and loads kernels, which a capture cannot
            graph = self._graphs[size] = torch.cuda.CUDAGraph()
            graph.capture_begin(pool, capture_error_mode="thread_local")
            self._work(size)
            graph.capture_end()
        torch.cuda.synchronize()
        torch.cuda.empty_cache()

    def padded(self, rows: int) -> int:
        """The number of rows that the caller must fill to have `rows` of them processed."""
        return self._sizes[bisect.bisect_left(self._sizes, rows)] if self._graphs else rows

    def __call__(self, padded_rows: int) -> None:
        if self._graphs:
            self._graphs[padded_rows].replay()
        else:
            self._work(padded_rows)
