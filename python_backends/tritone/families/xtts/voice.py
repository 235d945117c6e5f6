"""What a voice is, and the ways in which a request can name one."""

import hashlib
from typing import NamedTuple

import numpy as np

from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError, TooLargeError
from tritone.core.tensors import Array, Tensors
from tritone.families.xtts.checkpoint.config import Config
from tritone.voices import MAX_REFERENCE_BYTES, MAX_REFERENCES
from tritone.voices.record import Source

MAX_SECONDS = 120
_TRIMMED_SECONDS = 60  # how much more is decoded, to make up for the silence that is taken out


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
# BLS sends no request that has no tensors, and an empty name means the default voice.
DEFAULT = {"voice": tensors.of_strings([""])}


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


def seconds_read(max_ref_len: int, trim_silence: bool = False) -> float:
    """Of each recording: a little more than is used, so that the resampler sees what follows the cut."""
    return max_ref_len + 0.1 + _TRIMMED_SECONDS * trim_silence


def source_of(inputs: Tensors, default_max_ref_len: int) -> Source:
    """What the store keeps of a request that was cloned."""
    from tritone.audio.excerpts import excerpts  # the entry models do without the decoders

    options = {name: inputs[name].item() for name in CloningOptions._fields if name in inputs}
    seconds = seconds_read(
        options.get("max_ref_len", default_max_ref_len), options.get("trim_silence", False)
    )
    return Source(excerpts(references(inputs), seconds, MAX_REFERENCE_BYTES), options)


def inputs_of(source: Source) -> Tensors:
    """The request that clones a stored voice again. Options that it lacks are the checkpoint's own."""
    options = {
        name: np.array([value], bool if isinstance(value, bool) else np.int32)
        for name, value in source.options.items()
    }
    return tensors.pick(options, CloningOptions._fields) | {
        "reference_audio": np.array(source.recordings, object)
    }


def references(inputs: Tensors) -> list[bytes]:
    files = [bytes(file) for file in inputs["reference_audio"]]
    if not 1 <= len(files) <= MAX_REFERENCES:
        kind = TooLargeError if files else InvalidArgumentError
        raise kind(f"reference_audio must hold 1 to {MAX_REFERENCES} files, not {len(files)}")
    if sum(map(len, files)) > MAX_REFERENCE_BYTES:
        raise TooLargeError(
            f"reference_audio is over the limit of {MAX_REFERENCE_BYTES >> 20} MiB; "
            "only the start of a recording is used, so send its first minute"
        )
    return files


def may_take_long(inputs: Tensors, config: Config) -> bool:
    """Whether there can be more than a minute to clone. Only decoding would tell how much there is."""
    files = len(inputs.get("reference_audio", ()))
    return files > 0 and files * cloning_options(inputs, config).max_ref_len > 60


def cache_key(inputs: Tensors) -> bytes:
    """Equal for two requests exactly when they describe their voice in the same way."""
    digest = hashlib.sha256()
    for name in filter(inputs.__contains__, INPUTS):
        array = inputs[name]
        parts = list(array) if array.dtype == object else [array.tobytes()]
        digest.update(repr((name, array.shape, [len(part) for part in parts])).encode())
        for part in parts:
            digest.update(part)
    return digest.digest()
