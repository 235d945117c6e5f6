"""MiMo-Audio's stages as Triton models, one module each."""

from tritone.backends.instance import Instance
from tritone.families.mimo.checkpoint import Checkpoint, codec


def open_checkpoint(instance: Instance) -> Checkpoint:
    return Checkpoint(instance.checkpoint("mimo_model"))


def open_codec(instance: Instance) -> codec.Checkpoint:
    return codec.Checkpoint(instance.checkpoint("mimo_tokenizer"))
