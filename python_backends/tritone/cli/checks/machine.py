"""The driver, the cards, shared memory and Triton."""

from collections.abc import Collection, Iterator
from pathlib import Path

from tritone.cli.checks import Finding
from tritone.core import gpus, shared_memory
from tritone.families.base import Family
from tritone.server import binary, hardware

_KERNEL_MODULE = Path("/sys/module/nvidia/version")


def findings(chosen: Collection[Family]) -> Iterator[Finding]:
    yield _driver()
    for gpu in gpus.visible():
        figures = f"{gpu.name}, {gpu.memory / 1e9:.0f} GB, compute capability {gpus.dotted(gpu.capability)}"
        yield Finding.of(not gpu.problem, f"GPU {gpu.index}", "; ".join(filter(None, [figures, gpu.problem])))
    if advice := hardware.memory_advice(chosen):
        yield Finding("note", "GPU memory", advice)
    enough = (free := shared_memory.free_bytes()) >= shared_memory.ENOUGH_BYTES
    text = f"{free >> 20:,} MiB free" + f"; {shared_memory.ADVICE}" * (not enough)
    yield Finding.of(enough, "shared memory", text)
    yield Finding("ok", "Triton", binary.find().command[0])


def _driver() -> Finding:
    version = _KERNEL_MODULE.read_text("ascii").strip() if _KERNEL_MODULE.exists() else ""
    if not (found := gpus.visible()):
        cause = f"{version}, but CUDA sees no GPU" if version else "none"
        return Finding("note", "NVIDIA driver", f"{cause}, so all runs on the CPU")
    return Finding("ok", "NVIDIA driver", f"{version or 'loaded'}, for CUDA {gpus.dotted(found[0].cuda)}")
