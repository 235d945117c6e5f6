"""What goes into a call and what comes out."""

import io
import os
import wave
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypedDict

import numpy as np
from numpy.typing import NDArray

Recording = bytes | os.PathLike[str]


class _Flush(str):
    """An empty string that can be told from others."""


FLUSH: str = _Flush()  # among a text's pieces: speak all so far, without waiting for the end of its clause


@dataclass(frozen=True)
class Segment:
    """A stretch of the text as it was written, and when it is heard: seconds into the request's audio."""

    text: str
    start: float
    end: float


@dataclass(frozen=True)
class Word:
    """A word as it was written, with its punctuation, and when it is heard: seconds, as for a `Segment`."""

    text: str
    start: float
    end: float


@dataclass(frozen=True)
class Audio:
    """Mono samples from -1 to 1, and the segments and, with `word_timestamps`, the words that end in them."""

    samples: NDArray[np.float32]
    sample_rate: int
    segments: tuple[Segment, ...] = ()
    checkpoint: str = ""  # the fingerprint of the server's weights, from a model that gives it
    words: list[Word] = field(default_factory=list)
    word_alignment: str = ""  # how the words were timed: "attention", or the rougher "proportional"

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.sample_rate

    def pcm16(self) -> bytes:
        """Little-endian 16-bit samples, with no header."""
        return np.rint(self.samples.clip(-1, 1) * 32767).astype("<i2").tobytes()

    def wav(self) -> bytes:
        """The bytes of a 16-bit WAV file, which is also a recording."""
        with wave.open(data := io.BytesIO(), "wb") as file:
            file.setparams((1, 2, self.sample_rate, 0, "NONE", ""))
            file.writeframes(self.pcm16())
        return data.getvalue()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a 16-bit WAV file."""
        Path(path).write_bytes(self.wav())


@dataclass(frozen=True)
class Summary:
    """A summary, or in a stream its next piece. A text that is too long for the model has several `parts`."""

    text: str
    parts: int


@dataclass(frozen=True)
class Reply:
    """What MiMo answers, or in a stream its next piece. The text or the audio can be empty."""

    text: str
    audio: Audio
    truncated: bool = False  # it was cut off before its end; in a stream, the last piece says so
    checkpoint: str = ""  # the fingerprint of the server's weights

    @staticmethod
    def joined(pieces: Iterable["Reply"]) -> "Reply":
        """A stream's pieces as one reply, such as for the history of the next turn."""
        pieces = list(pieces)
        last, samples = pieces[-1], np.concatenate([piece.audio.samples for piece in pieces])
        text = "".join(piece.text for piece in pieces)
        return Reply(text, Audio(samples, last.audio.sample_rate), last.truncated, last.checkpoint)


Turn = str | Recording | tuple[str, Recording] | Reply  # a `str` is typed text, and never a file's name


@dataclass(frozen=True)
class Voice:
    """A voice computed earlier, by `clone` or by Coqui's `get_conditioning_latents`."""

    gpt_cond_latent: NDArray[np.float32]  # XTTS's; empty for Qwen3-TTS
    speaker_embedding: NDArray[np.float32]
    checkpoint: str = ""  # from `clone`: the fingerprint of the server's weights
    reference_codes: NDArray[np.int32] | None = None  # Qwen3-TTS's, for a recording with its transcript
    reference_text: str = ""
    preset: str | None = None  # in place of all tensors, the name of a Qwen3-TTS speaker; "" is no voice


@dataclass(frozen=True)
class VoiceInfo:
    """A voice that a server knows by name. It can speak with the built-in and the stored ones."""

    name: str
    kind: Literal["built-in", "stored", "other-checkpoint", "unreadable"]
    checkpoint: str  # the fingerprint of the server's weights, or of the other checkpoint's


class CloningOptions(TypedDict, total=False):
    gpt_cond_len: int
    gpt_cond_chunk_len: int
    max_ref_len: int
    sound_norm_refs: bool
    trim_silence: bool
    level_loudness: bool
    reference_text: str


class _Scheduling(TypedDict, total=False):
    priority: int


class _SharedOptions(_Scheduling, total=False):
    voice: str | Voice | Recording | Sequence[Recording]
    language: str
    temperature: float
    top_k: int
    top_p: float
    min_tokens: int
    max_tokens: int
    seed: int
    word_timestamps: bool


class _XttsOptions(_SharedOptions, CloningOptions, total=False):
    pronunciations: Mapping[str, str] | str
    repetition_penalty: float
    speed: float


class MimoOptions(_SharedOptions, total=False):
    """`instruction` is a speech's style, or a dialogue's system prompt. `temperature` is the text's."""

    instruction: str
    think: bool
    audio_temperature: float
    audio_top_k: int
    audio_top_p: float
    lookahead: int


class SpeechOptions(_XttsOptions, MimoOptions, total=False):
    """A `voice` that is a `str` is always a name. Give a file as a `Path`, or as its bytes."""

    non_streaming_mode: bool


class _SearchOptions(_Scheduling, total=False):
    num_beams: int
    max_length: int
    min_length: int
    max_new_tokens: int
    min_new_tokens: int
    no_repeat_ngram_size: int
    forced_bos_token_id: int
    forced_eos_token_id: int
    length_penalty: float
    early_stopping: bool


class SummaryOptions(_SearchOptions, total=False):
    """Named as in transformers. Those that are not given are the checkpoint's."""

    repetition_penalty: float


class BriefingOptions(_SearchOptions, SpeechOptions, total=False):
    """Here `repetition_penalty` is the speech's."""

    summary_repetition_penalty: float
