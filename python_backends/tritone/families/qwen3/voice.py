"""What a cloned voice is, and the ways in which a request can give one."""

from typing import NamedTuple, Self

from tritone.core import tensors
from tritone.core.tensors import Array, Tensors
from tritone.voices.inputs import DEFAULT_VOICE

MAX_SECONDS = 60  # of all a request's recordings together
MAX_TRANSCRIPT_CHARACTERS = 2000


class Voice(NamedTuple):
    """With a transcript, the talker continues the recording. Without one, it has only the embedding."""

    speaker_embedding: Array
    reference_codes: Array | None = None
    reference_text: str = ""

    @classmethod
    def of(cls, given: Tensors) -> Self:
        """It holds copies, since a cache would otherwise hold Triton's shared memory."""
        codes = given["reference_codes"].copy() if "reference_codes" in given else None
        return cls(given["speaker_embedding"].copy(), codes, tensors.string(given, "reference_text"))

    def tensors(self) -> Tensors:
        arrays = {"speaker_embedding": self.speaker_embedding}
        if self.reference_codes is None:
            return arrays
        text = tensors.of_strings([self.reference_text])
        return arrays | {"reference_codes": self.reference_codes, "reference_text": text}


OPTIONS = ("trim_silence", "level_loudness")
INPUTS = ("voice", "reference_audio", *Voice._fields, *OPTIONS)
DEFAULT = DEFAULT_VOICE


def is_given(inputs: Tensors) -> bool:
    """Whether a request has a voice, or any part of one."""
    named = tensors.string(inputs, "voice") or tensors.string(inputs, "reference_text")
    return bool(named or inputs.keys() & {"reference_audio", "speaker_embedding", "reference_codes"})


def transcript(inputs: Tensors) -> str:
    return tensors.string(inputs, "reference_text", longest=MAX_TRANSCRIPT_CHARACTERS).strip()
