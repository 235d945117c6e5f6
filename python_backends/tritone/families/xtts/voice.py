"""What a voice is, and the ways in which a request can name one."""

from typing import NamedTuple

from tritone.core import tensors
from tritone.core.tensors import Array, Tensors
from tritone.families.xtts.checkpoint.config import Config

MAX_SECONDS = 120


class Voice(NamedTuple):
    gpt_cond_latent: Array
    speaker_embedding: Array


class CloningOptions(NamedTuple):
    gpt_cond_len: int
    gpt_cond_chunk_len: int
    max_ref_len: int
    sound_norm_refs: bool
    trim_silence: bool = False
    level_loudness: bool = False


INPUTS = ("voice", "reference_audio", *Voice._fields, *CloningOptions._fields)


def cloning_options(inputs: Tensors, config: Config) -> CloningOptions:
    def seconds(name: str, longest: int) -> int:
        default = getattr(config, name)  # Coqui writes -1 for no limit
        return tensors.integer(inputs, name, default if 0 < default < longest else longest, 1, longest)

    return CloningOptions(
        seconds("gpt_cond_len", MAX_SECONDS),
        seconds("gpt_cond_chunk_len", 30),
        seconds("max_ref_len", MAX_SECONDS),
        tensors.flag(inputs, "sound_norm_refs", config.sound_norm_refs),
        tensors.flag(inputs, "trim_silence"),
        tensors.flag(inputs, "level_loudness"),
    )


def may_take_long(inputs: Tensors, config: Config) -> bool:
    """Whether there can be more than a minute to clone. Only decoding would tell how much there is."""
    files = len(inputs.get("reference_audio", ()))
    return files > 0 and files * cloning_options(inputs, config).max_ref_len > 60
