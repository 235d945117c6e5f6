"""The BART models, one module each."""

from tritone.backends.instance import Instance
from tritone.bart.checkpoint import Checkpoint


def open_checkpoint(instance: Instance) -> Checkpoint:
    return Checkpoint(instance.checkpoint("bart_model"))
