"""The sampling settings of a request."""

from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError
from tritone.core.tensors import Tensors
from tritone.engine.types import Sampling
from tritone.families.xtts.checkpoint.config import Config

INPUTS = ("temperature", "top_k", "top_p", "repetition_penalty", "min_tokens", "max_tokens", "seed")


def sampling(inputs: Tensors, config: Config) -> Sampling:
    longest = config.max_audio_tokens
    chosen = Sampling(
        temperature=tensors.real(inputs, "temperature", config.temperature, 0, 10),
        top_k=tensors.integer(inputs, "top_k", config.top_k, 0, config.audio_vocab),
        top_p=tensors.real(inputs, "top_p", config.top_p, 0, 1),
        repetition_penalty=tensors.real(inputs, "repetition_penalty", config.repetition_penalty, 0.1, 100),
        min_tokens=tensors.integer(inputs, "min_tokens", 0, 0, longest),
        max_tokens=tensors.integer(inputs, "max_tokens", longest, 1, longest),
    )
    if chosen.min_tokens > chosen.max_tokens:
        raise InvalidArgumentError(
            f"min_tokens is {chosen.min_tokens}, above max_tokens of {chosen.max_tokens}"
        )
    return chosen
