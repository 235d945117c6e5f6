"""XTTS's stages as Triton models, one module each."""

from tritone.backends.instance import Instance
from tritone.families.xtts.checkpoint import Checkpoint


def open_checkpoint(instance: Instance) -> Checkpoint:
    return Checkpoint(instance.checkpoint("model"))
