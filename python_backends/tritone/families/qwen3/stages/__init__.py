"""Qwen3-TTS's stages as Triton models, one module each."""

from tritone.backends.instance import Instance
from tritone.families.qwen3.checkpoint import Checkpoint


def open_checkpoint(instance: Instance) -> Checkpoint:
    return Checkpoint(instance.checkpoint("qwen3_model"))
