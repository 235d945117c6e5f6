"""Compiles Triton kernels for Hopper, with no GPU. It takes over Triton's driver, so it is for a script."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.runtime import driver
from triton.runtime.jit import JITFunction

compiled, run = {}, JITFunction.run


def compile_only(self, *arguments, grid, warmup, **options):
    kernel = run(self, *arguments, grid=grid, warmup=True, **options)
    compiled[kernel.hash] = kernel


def describe(kernel, folder):
    (file := folder / "kernel.cubin").write_bytes(kernel.asm["cubin"])
    usage = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", file], text=True)
    registers, stack = re.search(r"REG:(\d+) STACK:(\d+)", usage).groups()
    uses = " ".join(name for name in ("wgmma", "cp.async") if name in kernel.asm["ptx"])
    return f"{kernel.name} registers={registers} stack={stack} shared={kernel.metadata.shared} {uses}"


def compile_for_hopper(launch_all):
    """Prints a line for each kernel that `launch_all(folder, dtype)` launches. The dtype is the argument."""
    driver.set_active(mock.Mock(get_current_target=lambda: GPUTarget("cuda", 90, 32), get_current_device=int))
    with tempfile.TemporaryDirectory() as scratch, mock.patch.object(JITFunction, "run", compile_only):
        launch_all(Path(scratch), getattr(torch, sys.argv[1] if sys.argv[1:] else "bfloat16"))
        for each in compiled.values():
            print(describe(each, Path(scratch)))
