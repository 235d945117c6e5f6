"""What the card and the server's processes are doing during a load."""

import contextlib
import os
import statistics
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from subprocess import PIPE
from typing import Any

import psutil
import pynvml
from processes import started

_BUSIEST = 8
_SAMPLE_SECONDS = 0.1
_BALLAST = """import sys, torch
held = torch.empty(torch.cuda.mem_get_info()[0] - (int(sys.argv[1]) << 30), dtype=torch.uint8, device="cuda")
input("held\\n")"""


class Card:
    """The first GPU. Without one, it reports nothing."""

    def __init__(self) -> None:
        try:
            pynvml.nvmlInit()
            self._handle = pynvml.nvmlDeviceGetHandleByIndex(0)
        except pynvml.NVMLError:
            self._handle = None

    def name(self) -> str | None:
        return self._handle and pynvml.nvmlDeviceGetName(self._handle)

    def utilisation(self) -> int | None:
        return self._handle and pynvml.nvmlDeviceGetUtilizationRates(self._handle).gpu

    def total_bytes(self) -> int:
        return pynvml.nvmlDeviceGetMemoryInfo(self._handle).total if self._handle else 0

    def used_bytes(self) -> int:
        return pynvml.nvmlDeviceGetMemoryInfo(self._handle).used if self._handle else 0

    @contextlib.contextmanager
    def peak_memory(self) -> Iterator[dict[str, float]]:
        """The most that the card had in use, over what it had before."""
        peak, done = dict[str, float](), threading.Event()

        def watch(before: int) -> None:
            while not done.wait(_SAMPLE_SECONDS / 2):
                used = self.used_bytes() - before
                peak["gpu_gigabytes"] = max(peak.get("gpu_gigabytes", 0), used / 1e9)

        if self._handle:
            threading.Thread(target=watch, args=[self.used_bytes()], daemon=True).start()
        try:
            yield peak
        finally:
            done.set()


@contextlib.contextmanager
def only_free(gib: int) -> Iterator[None]:
    """Another process holds all of the first GPU's memory but this much."""
    with started([sys.executable, "-c", _BALLAST, str(gib)], stdin=PIPE, stdout=PIPE) as ballast:
        if not (ballast.stdout and ballast.stdout.readline()):
            raise RuntimeError(f"the GPU does not have {gib} GiB free")
        yield


def cores() -> int:
    return len(os.sched_getaffinity(0))


@contextlib.contextmanager
def usage(card: Card, server: int, after: float, seconds: float) -> Iterator[dict[str, Any]]:
    """Fills in the use from `after` seconds on, for `seconds` or until the block ends."""
    found: dict[str, Any] = {}
    done = threading.Event()

    def watch() -> None:
        if done.wait(after):
            return
        processes, gpu = dict(_named(psutil.Process(server), "gateway")), []
        began, before = time.monotonic(), _cpu_seconds(processes)
        psutil.cpu_percent()
        while not done.wait(_SAMPLE_SECONDS) and time.monotonic() < began + seconds:
            if (percent := card.utilisation()) is not None:
                gpu.append(percent)
        elapsed = time.monotonic() - began
        used = [(total - before[each], processes[each]) for each, total in _cpu_seconds(processes).items()]
        found["gpu_percent"] = statistics.mean(gpu) if gpu else None
        found["busy_cores"] = psutil.cpu_percent() / 100 * (psutil.cpu_count() or 1)
        found["cpu_percent"] = [
            (name, round(100 * spent / elapsed)) for spent, name in sorted(used, reverse=True)[:_BUSIEST]
        ]

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield found
    finally:
        done.set()
        watcher.join()


def _named(process: psutil.Process, inherited: str) -> Iterator[tuple[psutil.Process, str]]:
    """A stub is named for its model. Any other process has its parent's name, and a model's child a `+`."""
    with contextlib.suppress(psutil.Error):
        words = process.cmdline()
        name = passed_on = inherited
        if model := next((word for word in words if word.endswith("/model.py")), None):
            name = Path(model).parents[1].name
            passed_on = f"{name}+"
        elif any(word.startswith("--model-repository") for word in words):
            name = passed_on = "tritonserver"
        yield process, name
        for child in process.children():
            yield from _named(child, passed_on)


def _cpu_seconds(processes: dict[psutil.Process, str]) -> dict[psutil.Process, float]:
    seconds = {}
    for process in processes:
        with contextlib.suppress(psutil.Error):
            seconds[process] = sum(process.cpu_times()[:2])
    return seconds
