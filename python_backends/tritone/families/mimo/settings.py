"""The sampling settings of a request."""

from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError
from tritone.core.tensors import Tensors
from tritone.engine.types import Sampling
from tritone.families.mimo.checkpoint.config import Config

INPUTS = (
    *("temperature", "top_k", "top_p", "audio_temperature", "audio_top_k", "audio_top_p"),
    *("min_tokens", "max_tokens", "seed"),
)


def check(inputs: Tensors, config: Config) -> None:
    sampling(inputs, config, config.positions)


def sampling(inputs: Tensors, config: Config, room: int) -> tuple[Sampling, Sampling]:
    """For text and for audio codes. `room` is how many positions the prompt leaves."""
    least = tensors.integer(inputs, "min_tokens", 0, 0, config.positions)
    most = tensors.integer(inputs, "max_tokens", config.positions, 1, config.positions)
    if least > most:
        raise InvalidArgumentError(f"min_tokens is {least}, above max_tokens of {most}")

    def read(prefix: str, temperature: float, vocab: int) -> Sampling:
        return Sampling(
            temperature=tensors.real(inputs, f"{prefix}temperature", temperature, 0, 10),
            top_k=tensors.integer(inputs, f"{prefix}top_k", min(50, vocab), 0, vocab),
            top_p=tensors.real(inputs, f"{prefix}top_p", 0.95, 0, 1),
            repetition_penalty=1,
            min_tokens=least,
            max_tokens=min(most, room),
        )

    return read("", 0.6, config.vocab), read("audio_", 0.9, max(config.speech_vocab))
