"""What the codec stage is asked for, and its form as tensors."""

import secrets
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError
from tritone.core.tensors import Array, Tensors
from tritone.families.qwen3.checkpoint.codec_config import CodecConfig

MAX_FRAMES = 32768  # of one sequence: as many as the talker has positions


class Span(NamedTuple):
    """The audio of a sequence from frame `start` on. The stage's state only saves work, so it may be lost."""

    codes: Array  # [frames, codebooks], from the sequence's first frame
    start: int = 0
    reference: int = 0  # how many frames at its head are a voice's, whose state other sequences can use
    stream: int | None = None  # names the state of a sequence that comes in several spans
    continues: bool = False  # whether that state should be kept

    @property
    def frames(self) -> int:
        return len(self.codes) - self.start

    def pieces(self, longest: int) -> Iterator["Span"]:
        """Spans of one stream that give the same audio, if they are decoded in order."""
        stream = new_stream() if self.stream is None else self.stream
        for start in range(self.start, len(self.codes), longest):
            continues = self.continues or start + longest < len(self.codes)
            yield Span(self.codes[: start + longest], start, self.reference, stream, continues)


def new_stream() -> int:
    return secrets.randbits(63)


def check_codes(codes: Array, name: str, config: CodecConfig) -> None:
    if codes.shape[1] != config.codebooks:
        raise InvalidArgumentError(f"{name} must have {config.codebooks} columns, not {codes.shape[1]}")
    if codes.min(initial=0) < 0 or codes.max(initial=0) >= config.codebook_size:
        raise InvalidArgumentError(f"{name} must hold codes from 0 to {config.codebook_size - 1}")


def pack(spans: Sequence[Span]) -> Tensors:
    """Each must have a stream."""
    return {
        "codes": np.concatenate([span.codes for span in spans], dtype=np.int32),
        "lengths": tensors.lengths_of(span.codes for span in spans),
        "reference_lengths": np.array([span.reference for span in spans], np.int32),
        "streams": np.array([(span.stream, span.start, span.continues) for span in spans], np.int64),
    }


def unpack(inputs: Tensors, config: CodecConfig) -> list[Span]:
    sequences = tensors.sequences(inputs, "codes", "lengths", MAX_FRAMES)
    check_codes(inputs["codes"], "codes", config)
    references = inputs.get("reference_lengths", np.zeros(len(sequences), int)).tolist()
    streams = inputs["streams"].tolist() if "streams" in inputs else [(None, n, 0) for n in references]
    if not len(sequences) == len(references) == len(streams):
        raise InvalidArgumentError("reference_lengths and streams need one row for each sequence of codes")
    spans = [
        Span(codes, start, reference, stream, bool(continues))
        for codes, reference, (stream, start, continues) in zip(sequences, references, streams, strict=True)
    ]
    if not all(0 <= span.reference <= span.start < len(span.codes) for span in spans):
        raise InvalidArgumentError(
            "the first frame wanted must come after a sequence's reference frames, and before its end"
        )
    return spans
