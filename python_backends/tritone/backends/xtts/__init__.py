"""The XTTS models, one module each."""

from tritone.backends.instance import Instance
from tritone.xtts.checkpoint import Checkpoint


def open_checkpoint(instance: Instance) -> Checkpoint:
    return Checkpoint(instance.checkpoint("model"))
