"""The settings of `tritone serve --profile`. Each family's part of `small` is in its entry of FAMILIES."""

import json
import os
from collections.abc import Collection

from tritone.server.families import FAMILIES
from tritone.server.repository import loading, models_of

# Tensors pass between the stages in host memory, so Triton's own GPU pool can go.
_NO_POOLS = ["--cuda-memory-pool-byte-size=0:0", "--pinned-memory-pool-byte-size=0"]


def fast_variables(families: Collection[str]) -> dict[str, str]:
    """Beside MiMo-Audio, XTTS's engine takes less than its usual share, so that every family fits 80 GB."""
    crowded = {"xtts", "mimo"} <= set(families) and "TRITONE_VLLM" not in os.environ
    return {"TRITONE_VLLM": json.dumps({"gpu_memory_utilization": 0.15})} if crowded else {}


def small_flags(families: Collection[str]) -> list[str]:
    omitted = {model for name in families for model in FAMILIES[name].small_omits}
    return _NO_POOLS + loading(model for model in models_of(families) if model not in omitted)


def small_groups(families: Collection[str]) -> dict[str, str]:
    return {model: group for name in families for model, group in FAMILIES[name].small_groups.items()}


def small_variables(families: Collection[str]) -> dict[str, str]:
    """A variable that the operator has set stays as it is."""
    return {
        variable: json.dumps(value)
        for name in families
        for variable, value in FAMILIES[name].small_variables.items()
        if variable not in os.environ
    }
