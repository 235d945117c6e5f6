"""One instance of a model: where Triton placed it, and how the operator set it up."""

import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tritone.core import gpus
from tritone.core.errors import CheckpointError, UnavailableError
from tritone.core.liveness import InstanceLock

if TYPE_CHECKING:
    import torch

_DTYPES = ("float16", "bfloat16", "float32")


class Instance:
    def __init__(self, args: dict[str, str]) -> None:
        self._args = args
        self._config = json.loads(args["model_config"])
        self.name, self.model = args["model_instance_name"], args["model_name"]
        self.lock = InstanceLock(self.name, self.model, int(args["model_instance_device_id"]))
        self.gpu_dtype = "float16"  # unless the operator says otherwise
        self.keeps_to_cpu = False  # wherever Triton has placed it

    def sibling(self, name: str, stem: str) -> str:
        """Another model's name, with this one's prefix before `stem`: team_xtts calls team_xtts_gpt."""
        return (self.compat_for or self.model).rpartition(stem)[0] + name

    @property
    def config(self) -> Mapping[str, Any]:
        return self._config

    @property
    def compat_for(self) -> str:
        """For a model from `export --compat`, the full name of the entry model whose work it does."""
        return self._config["parameters"].get("compat_for", {}).get("string_value", "")

    def parameter(self, name: str, default: str = "") -> str:
        """From config.pbtxt; when empty there, from the variable TRITONE_<NAME>."""
        written = self._config["parameters"].get(name, {}).get("string_value", "")
        written = os.fsdecode(written.encode())  # it may be a path, and the stub's file names are ASCII
        return written or os.environ.get(f"TRITONE_{name.upper()}") or default

    def checkpoint(self, name: str) -> str:
        if not (ref := self.parameter(name)):
            raise CheckpointError(
                f"no checkpoint is named: set TRITONE_{name.upper()}, or the parameter {name!r}"
            )
        return ref

    def number(self, name: str, default: int) -> int:
        value = self.parameter(name, str(default))
        if not value.isdecimal() or int(value) < 1:
            raise ValueError(f"the parameter {name} must be a positive whole number, not {value!r}")
        return int(value)

    def options(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads(self.parameter(name, "{}")))
        except (ValueError, TypeError) as error:
            raise ValueError(f"the parameter {name} must be a JSON object: {error}") from None

    @property
    def repository(self) -> Path:
        """Triton gives the model's own folder under that name."""
        return Path(os.fsdecode(self._args["model_repository"].encode())).parent

    @property
    def sequence_idle_seconds(self) -> float:
        return int(self._config["sequence_batching"]["max_sequence_idle_microseconds"]) / 1e6

    @property
    def queue_size(self) -> int:
        """How many requests may wait. Triton does not apply this to a model that answers from tasks."""
        policy = self._config.get("dynamic_batching", {}).get("default_queue_policy", {})
        return int(policy.get("max_queue_size", 0)) or sys.maxsize

    @property
    def devices(self) -> list[str]:
        kind = "CPU" if self.keeps_to_cpu else self._args["model_instance_kind"]
        if kind == "GPU":
            return [_usable(int(self._args["model_instance_device_id"]))]
        if kind == "MODEL":
            import torch

            if listed := self.parameter("gpus", "0" if torch.cuda.is_available() else ""):
                return [_usable(int(index)) for index in listed.split(",")]
        return ["cpu"]

    @property
    def card_bytes(self) -> int:
        """The memory of its smallest GPU, or 0 on a CPU."""
        return min((gpu.memory for gpu in gpus.visible() if f"cuda:{gpu.index}" in self.devices), default=0)

    @property
    def usable_bytes(self) -> int:
        """As much of that as its family may count on."""
        return self.card_bytes and min(self.card_bytes, self.number("gpu_gib", self.card_bytes) << 30)

    @property
    def dtype_name(self) -> str:
        name = self.parameter("dtype", "float32" if self.devices == ["cpu"] else self.gpu_dtype)
        if name not in _DTYPES:
            raise ValueError(f"the parameter dtype must be one of {', '.join(_DTYPES)}, not {name!r}")
        return name

    def use_torch(self) -> "tuple[torch.device, torch.dtype]":
        """Set torch up for this instance, on the calling thread."""
        import torch

        device = torch.device(self.devices[0])
        torch.backends.cudnn.allow_tf32 = False  # float32 means float32
        self.lock.pulse.on_cpu = device.type == "cpu"
        if device.type == "cuda":
            torch.cuda.set_device(device)
            torch.set_num_threads(1)
        elif "OMP_NUM_THREADS" not in os.environ:  # the GPT and the vocoder work at the same time
            torch.set_num_threads(max(1, len(os.sched_getaffinity(0)) // 2))
        return device, getattr(torch, self.dtype_name)


def _usable(index: int) -> str:
    """Triton runs on older drivers and cards than torch does, whose own error would not name the cause."""
    for gpu in gpus.visible():
        if gpu.index == index and gpu.problem:
            raise UnavailableError(f"{gpu.problem}; place this model on another GPU, or give it KIND_CPU")
    return f"cuda:{index}"
