"""The MiMo-Audio models, one module each."""

from tritone.backends.instance import Instance
from tritone.mimo.checkpoint import Checkpoint
from tritone.mimo.codec import checkpoint as codec


def open_checkpoint(instance: Instance) -> Checkpoint:
    return Checkpoint(instance.checkpoint("mimo_model"))


def open_codec(instance: Instance) -> codec.Checkpoint:
    return codec.Checkpoint(instance.checkpoint("mimo_tokenizer"))
