"""The BART models, one module each."""

from tritone.backends.instance import Instance
from tritone.bart.checkpoint import Checkpoint
from tritone.errors import CheckpointError


def open_checkpoint(instance: Instance) -> Checkpoint:
    if not (ref := instance.parameter("bart_model")):
        raise CheckpointError("no checkpoint is named: set TRITONE_BART_MODEL, or the parameter 'bart_model'")
    return Checkpoint(ref)
