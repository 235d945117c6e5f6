"""The machine's NVIDIA GPUs, and whether Tritone's build of torch can run on them.

The CUDA driver itself is asked, not NVML, so that CUDA_VISIBLE_DEVICES counts, and so does the forward
compatibility package with which NVIDIA's images run on an older kernel driver.
"""

import ctypes
import functools
from dataclasses import dataclass

_LEAST_CUDA, _LEAST_DRIVER = (13, 0), 580
_LEAST_CAPABILITY = (7, 5)
_CAPABILITY_ATTRIBUTES = 75, 76  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR and _MINOR


@dataclass(frozen=True)
class Gpu:
    index: int
    name: str
    memory: int  # bytes
    capability: tuple[int, int]
    cuda: tuple[int, int]  # the newest version that the driver supports

    @property
    def problem(self) -> str:
        """Why the stages would fail on it, or nothing."""
        if self.capability < _LEAST_CAPABILITY:
            return (
                f"GPU {self.index} ({self.name}) has compute capability {dotted(self.capability)}, "
                f"and Tritone needs {dotted(_LEAST_CAPABILITY)} or later"
            )
        if self.cuda < _LEAST_CUDA:
            return (
                f"the NVIDIA driver supports CUDA {dotted(self.cuda)}, and Tritone needs CUDA "
                f"{dotted(_LEAST_CUDA)}, which comes with driver {_LEAST_DRIVER}"
            )
        return ""


@functools.cache
def visible() -> tuple[Gpu, ...]:
    """In CUDA's order. Asking takes no memory on them."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return ()
    count = ctypes.c_int()
    if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)):  # 0 means success
        return ()
    return tuple(_describe(driver, index) for index in range(count.value))


def dotted(version: tuple[int, int]) -> str:
    return f"{version[0]}.{version[1]}"


def _describe(driver: ctypes.CDLL, index: int) -> Gpu:
    device, version, major, minor = (ctypes.c_int() for _ in range(4))
    name, memory = ctypes.create_string_buffer(256), ctypes.c_size_t()
    driver.cuDriverGetVersion(ctypes.byref(version))  # 13.1 is 13010
    driver.cuDeviceGet(ctypes.byref(device), index)
    driver.cuDeviceGetName(name, len(name), device)
    driver.cuDeviceTotalMem_v2(ctypes.byref(memory), device)
    for value, attribute in zip((major, minor), _CAPABILITY_ATTRIBUTES, strict=True):
        driver.cuDeviceGetAttribute(ctypes.byref(value), attribute, device)
    cuda = divmod(version.value // 10, 100)
    return Gpu(index, name.value.decode(), memory.value, (major.value, minor.value), cuda)
