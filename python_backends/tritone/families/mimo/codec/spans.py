"""What the vocoder is asked for, and how a stream is cut into such requests and joined again.

A span's samples depend on the span alone. So any instance can answer it, whatever it has cached.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError
from tritone.core.tensors import Array, Tensors
from tritone.families.mimo.checkpoint.codec_config import Config

PIECE = 1500  # frames; the reference decodes longer audio in independent pieces of this length
ROWS_PER_FRAME = 2  # of the decoder
MELS_PER_ROW = 2
MELS_PER_FRAME = ROWS_PER_FRAME * MELS_PER_ROW


@dataclass(frozen=True)
class Span:
    """The frames from `start` to `stop` of a piece. A streamed span gets `overlap` extra samples."""

    codes: Array  # the piece so far
    start: int
    stop: int
    stream: int | None = None  # without one, the piece is normalised as a whole
    continues: bool = False
    statistics: Array | None = None  # each GroupNorm's mean and variance, in place of those measured

    def samples(self, config: Config) -> int:
        extra = 0 if self.stream is None else overlap(config)
        return (self.stop - self.start) * config.samples_per_frame + extra


def trimmed(config: Config) -> int:
    """How many samples a mel row's window starts before the row."""
    return (config.nfft - config.hop_length) // 2


def overlap(config: Config) -> int:
    """The samples over which a chunk crossfades into the next. The last window must reach well past them."""
    return trimmed(config) * 2 // 3


def istft_context(config: Config) -> tuple[int, int]:
    """How many mel rows before a span, and after it, have inverse STFT windows that reach its samples."""
    before, after = config.nfft - trimmed(config) - 1, trimmed(config) + overlap(config) - 1
    return before // config.hop_length, after // config.hop_length + 1


def context(config: Config) -> tuple[int, int]:
    """How many mel rows before a span, and after it, can change its samples."""
    (before, after), (left, right) = istft_context(config), config.vocoder_attn_window_size
    return before + config.vocoder_num_layers * left, after + config.vocoder_num_layers * right


def full_lookahead(config: Config) -> int:
    """The receptive field ahead, in frames. Later frames matter only through the GroupNorm statistics."""
    return -(-context(config)[1] // MELS_PER_FRAME)


def whole(codes: Array) -> list[Span]:
    pieces = (codes[start : start + PIECE] for start in range(0, len(codes), PIECE))
    return [Span(piece, 0, len(piece)) for piece in pieces]


class Chunker:
    """The caller's side of one stream. Each span's samples must be joined before the next span's."""

    def __init__(self, config: Config, stream: int, lookahead: int) -> None:
        full = full_lookahead(config)
        if not 0 <= lookahead <= full:
            raise InvalidArgumentError(f"lookahead must be from 0 to {full}, not {lookahead}")
        self._config, self._stream, self._lookahead = config, stream, lookahead
        self._codes, self._requested = np.zeros((0, 0), np.int32), 0
        self._tail = np.zeros(0, np.float32)
        self._crossfade = np.hanning(2 * overlap(config) + 1)[overlap(config) : -1].astype(np.float32)

    def spans(self, codes: Array, last: bool) -> Iterator[Span]:
        """The spans that these new frames make ready."""
        if len(codes):
            check(codes, self._config)
            if len(self._codes) and codes.shape[1] != self._codes.shape[1]:
                raise InvalidArgumentError(f"this stream's codes have {self._codes.shape[1]} channels")
            self._codes = np.concatenate([self._codes.reshape(-1, codes.shape[1]), codes], dtype=np.int32)
        while len(self._codes) >= PIECE or (last and len(self._codes)):
            piece, self._codes = self._codes[:PIECE], self._codes[PIECE:]
            start, self._requested = self._requested, 0
            if start < len(piece):
                yield Span(piece, start, len(piece), self._stream)
        if (stop := len(self._codes) - self._lookahead) > self._requested:
            start, self._requested = self._requested, stop
            yield Span(self._codes, start, stop, self._stream, continues=True)

    def join(self, span: Span, samples: Array) -> Array:
        """The chunk to play. Its start is crossfaded with the overlap of the previous chunk."""
        length = (span.stop - span.start) * self._config.samples_per_frame
        chunk = samples.copy()
        if span.start:
            head = chunk[: len(self._crossfade)]
            head += self._crossfade * (self._tail - head)
        self._tail = chunk[length:].copy()
        return chunk[:length]


def check(codes: Array, config: Config) -> None:
    if codes.ndim != 2 or codes.dtype.kind not in "iu" or not 1 <= codes.shape[1] <= config.num_quantizers:
        raise InvalidArgumentError(f"codes must be whole numbers in 1 to {config.num_quantizers} channels")
    if (wrong := (codes < 0) | (codes >= config.codebook_size[: codes.shape[1]])).any():
        frame, channel = np.argwhere(wrong)[0]
        raise InvalidArgumentError(
            f"codes has {codes[frame, channel]} in frame {frame}, but channel {channel} takes 0 to "
            f"{config.codebook_size[channel] - 1}"
        )


def pack(spans: list[Span]) -> Tensors:
    """The spans must be all whole or all streamed, and have the same channels."""
    codes = [span.codes for span in spans]
    inputs = {"codes": np.concatenate(codes, dtype=np.int32), "lengths": tensors.lengths_of(codes)}
    if spans[0].stream is not None:
        inputs["streams"] = np.array([(s.stream, s.start, s.stop, s.continues) for s in spans], np.int64)
    return inputs


def unpack(inputs: Tensors, config: Config) -> list[Span]:
    check(tensors.required(inputs, "codes"), config)
    longest = PIECE if "streams" in inputs else tensors.MAX_SAMPLES // config.samples_per_frame
    sequences = tensors.sequences(inputs, "codes", "lengths", longest)
    if "streams" not in inputs:
        return [span for codes in sequences for span in whole(codes)]
    if len(inputs["streams"]) != len(sequences):
        raise InvalidArgumentError("streams needs one row for each sequence in codes")
    spans = []
    for codes, (stream, start, stop, continues) in zip(sequences, inputs["streams"].tolist(), strict=True):
        if not 0 <= start < stop <= len(codes):
            raise InvalidArgumentError(f"streams asks for frames {start} to {stop} of {len(codes)}")
        spans.append(Span(codes, start, stop, stream, bool(continues)))
    return spans
