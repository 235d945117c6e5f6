"""The plain loop: the reference's own `generate` at batch 1, and then its tokenizer's `decode`."""

import time
from pathlib import Path

import torch
from mimo_workload import AUDIO_SAMPLING, FRAMES_PER_SECOND, RUN, TEXT_SAMPLING, frames, prompt
from parts import Figures, median_ms

from references import mimo as reference
from tritone.core.tensors import Array

_POSITIONS = 12 * RUN  # whole turns of text and audio. Its pace is steady, and slow.


class PlainLoop:
    def __init__(self, model: Path, device: str) -> None:
        torch.backends.cuda.enable_cudnn_sdp(False)  # it plans anew for each length, which would flatter us
        dtype = torch.bfloat16 if device == "cuda" else torch.float32
        self._lm = reference.reference_lm(model, dtype, device)
        self._codec = reference.reference_codec(model, dtype, device)
        self._prompt = prompt(model)
        self._decode(self._generate(RUN + 1))
        torch.cuda.empty_cache()

    def measure(self) -> Figures:
        """It does not stream. `first_group_ms` is the soonest that it could."""
        began = time.perf_counter()
        codes = self._generate(_POSITIONS)
        generating, decoding = time.perf_counter() - began, median_ms(lambda: self._decode(codes)) / 1000
        seconds = len(codes) / FRAMES_PER_SECOND
        return {
            "times_real_time": seconds / (generating + decoding),
            "audio_seconds": seconds,
            "generate_ms": 1000 * generating,
            "decode_ms": 1000 * decoding,
            "first_group_ms": median_ms(lambda: self._decode(self._generate(RUN + 1)), 0.6),
        }

    def _generate(self, positions: int) -> Array:
        text = TEXT_SAMPLING | {"top_p": None}  # at 1 it would sort the vocabulary for nothing
        return frames(
            reference.reference_reply(self._lm, self._prompt, positions, text=text, audio=AUDIO_SAMPLING)
        )

    def _decode(self, codes: Array) -> Array:
        return reference.reference_audio(self._codec, codes)
