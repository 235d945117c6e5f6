"""Kernels in CUDA C++, compiled at run time by the NVRTC that comes with PyTorch.

They are for what Triton's language cannot say. They run only on Hopper, in 16 bits; each has a portable twin.
"""

import ctypes
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from cuda.bindings import driver, nvrtc
from torch import Tensor

_TYPES = {int: ctypes.c_int, float: ctypes.c_float}


def supported(device: torch.device, dtype: torch.dtype) -> bool:
    return (
        device.type == "cuda" and dtype.itemsize == 2 and torch.cuda.get_device_capability(device) == (9, 0)
    )


def build(source: Path, dtype: torch.dtype, constants: Mapping[str, int], report: bool) -> tuple[bytes, str]:
    """The machine code and the log, which with `report` has the assembler's. It needs no GPU."""
    constants = {"BFLOAT16": dtype == torch.bfloat16, **constants}
    options = ["-arch=sm_90a", *(f"-D{key}={int(n)}" for key, n in constants.items())]
    options += ["--ptxas-options=-v", "--no-cache"] * report
    header = Path(__file__).with_name("common.cuh")
    program = _result(
        nvrtc.nvrtcCreateProgram(
            source.read_bytes(), source.name.encode(), 1, [header.read_bytes()], [header.name.encode()]
        )
    )
    try:
        [failed] = nvrtc.nvrtcCompileProgram(program, len(options), [each.encode() for each in options])
        # Not `bytes`: Python shares those of one byte, such as an empty log, and NVRTC writes into them.
        log = bytearray(_result(nvrtc.nvrtcGetProgramLogSize(program)))
        _result(nvrtc.nvrtcGetProgramLog(program, log))
        if failed:
            raise RuntimeError(f"{source.name} does not compile: {log.decode()}")
        code = bytearray(_result(nvrtc.nvrtcGetCUBINSize(program)))
        _result(nvrtc.nvrtcGetCUBIN(program, code))
        return bytes(code), log.decode()
    finally:
        nvrtc.nvrtcDestroyProgram(program)


class Kernel:
    """The function that has its file's name, loaded on the current device."""

    def __init__(
        self,
        source: Path,
        dtype: torch.dtype,
        constants: Mapping[str, int],
        threads: int,
        shared_bytes: int = 0,
    ) -> None:
        self._threads, self._shared_bytes = threads, shared_bytes
        module = _result(driver.cuModuleLoadData(build(source, dtype, constants, report=False)[0]))
        self._function = _result(driver.cuModuleGetFunction(module, source.stem.encode()))
        limit = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        _result(driver.cuFuncSetAttribute(self._function, limit, shared_bytes))

    def __call__(self, grid: tuple[int, int], *arguments: Tensor | float | None) -> None:
        """A programmatic dependent launch: it starts early, and must call `wait_for_earlier_kernels`."""
        early = driver.CUlaunchAttribute()
        early.id = driver.CUlaunchAttributeID.CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION
        early.value.programmaticStreamSerializationAllowed = 1
        config = driver.CUlaunchConfig()
        config.gridDimX, config.gridDimY, config.gridDimZ = *grid, 1
        config.blockDimX, config.blockDimY, config.blockDimZ = self._threads, 1, 1
        config.sharedMemBytes, config.attrs, config.numAttrs = self._shared_bytes, [early], 1
        config.hStream = driver.CUstream(torch.cuda.current_stream().cuda_stream)
        values = tuple(each.data_ptr() if isinstance(each, Tensor) else each or 0 for each in arguments)
        types = tuple(_TYPES.get(type(each), ctypes.c_void_p) for each in arguments)
        _result(driver.cuLaunchKernelEx(config, self._function, (values, types), 0))


def _result(returned: tuple[Any, ...]) -> Any:
    status, *values = returned
    if status:
        raise RuntimeError(f"a CUDA call failed with {status!r}")
    return values[0] if values else None
