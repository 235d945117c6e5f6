"""Qwen3-TTS's stages called alone: milliseconds with one round trip, and each one's ceiling in a batch."""

import numpy as np
from parts import Figures, median_ms
from qwen3_workload import FRAME_SECONDS, SPEAKER, USUAL_TEXT

from tritone.cli.stage_calls import as_tensors
from tritone.families.base import Call

_FRAMES, _CHUNK_FRAMES, _CODEBOOKS = len(USUAL_TEXT), 8, 16
_TEXT_TOKENS = len(USUAL_TEXT.split()) + 1


def talker(call: Call, batch: int) -> Figures:
    def ms(texts: int, frames: int) -> float:
        inputs = as_tensors(
            text_tokens=np.random.default_rng(0).integers(0, 256, texts * _TEXT_TOKENS, np.int32),
            text_lengths=np.full(texts, _TEXT_TOKENS, np.int32),
            non_streaming_mode=np.array([True]),
            voice=SPEAKER,
            min_tokens=frames,
            max_tokens=frames,
        )
        return median_ms(lambda: call("qwen3_talker", inputs), 0.15)

    few, many, count = ms(1, 2), ms(1, 18), min(batch, 512)
    prompts, whole = ms(count, 2), ms(count, 34)
    return {
        "two_frames_ms": few,
        "frame_ms": (many - few) / 16,
        "batch": count,
        "batch_two_frames_ms": prompts,
        "batch_frame_ms": (whole - prompts) / 32,
    }


def codec(call: Call, batch: int) -> Figures:
    """A batch's time includes sending its samples."""

    def ms(sequences: int, frames: int) -> float:
        codes = np.random.default_rng(0).integers(0, 2048, (sequences * frames, _CODEBOOKS), np.int32)
        inputs = as_tensors(codes=codes, lengths=np.full(sequences, frames, np.int32))
        return median_ms(lambda: call("qwen3_codec", inputs), 0.15)

    chunks = max(batch // 6, 1)
    return {
        "frame_ms": ms(1, 1),
        "utterance_ms": ms(1, _FRAMES),
        "batch_audio_seconds_per_second": 1000
        * chunks
        * _CHUNK_FRAMES
        * FRAME_SECONDS
        / ms(chunks, _CHUNK_FRAMES),
    }
