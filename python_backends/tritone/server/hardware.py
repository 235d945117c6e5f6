"""What to do, before a server starts, about GPUs that are too old or too small."""

import sys
from collections.abc import Collection, Mapping

from tritone.core import gpus
from tritone.core.errors import UnavailableError
from tritone.families.base import Family


def usable_devices(chosen: Collection[Family], checkpoints: Mapping[str, str]) -> dict[str, str]:
    """The variables that keep a server off unusable GPUs, where Triton would place the stages all the same.

    Only a small checkpoint goes on with the CPU unasked, since the others would be slower than real time.
    """
    if not (problem := next(filter(None, (gpu.problem for gpu in gpus.visible())), "")):
        return {}
    if not all(gpu.problem for gpu in gpus.visible()):  # the stages may be placed on the others alone
        print(f"No stage can load there: {problem}. Leave it out of CUDA_VISIBLE_DEVICES.", file=sys.stderr)
        return {}
    if not all(each.fits_cpu(checkpoints[each.variable]) for family in chosen for each in family.checkpoints):
        raise UnavailableError(f"{problem}. To run on the CPU, set CUDA_VISIBLE_DEVICES to nothing")
    print(f"Using the CPU, because {problem}.", file=sys.stderr)
    return {"CUDA_VISIBLE_DEVICES": ""}


def memory_advice(chosen: Collection[Family]) -> str:
    """For a card on which the default sizes are unlikely to fit."""
    wanted = sum(family.small.advised_below_gb for family in chosen)
    for gpu in gpus.visible():
        if not gpu.problem and gpu.memory < wanted * 1e9:
            return (
                f"GPU {gpu.index} ({gpu.name}) has {gpu.memory / 1e9:.0f} GB, and the default sizes want "
                f"about {wanted}. If it runs out, use: tritone serve --profile small"
            )
    return ""
