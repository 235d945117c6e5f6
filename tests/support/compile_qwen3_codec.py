"""Compiles for Hopper, with no GPU, each kernel that the full-size codec launches. Prints a line for each."""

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

from random_weights.files import write_json
from random_weights.qwen3 import codec
from tritone.families.qwen3.checkpoint.codec_config import CODEC_FOLDER, read_codec_config
from tritone.families.qwen3.codec.decoder import Decoder
from tritone.families.qwen3.codec.packed import Backend, Latents, Waveform
from tritone.families.qwen3.kernels import codec as kernels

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


def launch_all(folder, dtype):
    """On tensors that hold no data."""
    (folder / CODEC_FOLDER).mkdir()
    write_json(folder / CODEC_FOLDER / "config.json", codec.FULL)
    with torch.device("meta") as device, torch.inference_mode():
        decoder, backend = Decoder(read_codec_config(folder)), Backend(kernels, device, dtype)
        latents, waveform = Latents(backend, decoder), Waveform(backend, decoder)
        backend.state = torch.empty(2049, backend.state_size, dtype=dtype)
        for frames in (1, 16, 256):
            table = torch.empty(frames, 4, dtype=torch.int32)
            waveform(latents(torch.empty(frames, 16, dtype=torch.int32), table), table)


driver.set_active(mock.Mock(get_current_target=lambda: GPUTarget("cuda", 90, 32), get_current_device=int))
with tempfile.TemporaryDirectory() as scratch, mock.patch.object(JITFunction, "run", compile_only):
    launch_all(Path(scratch), getattr(torch, sys.argv[1] if sys.argv[1:] else "bfloat16"))
    for each in compiled.values():
        print(describe(each, Path(scratch)))
