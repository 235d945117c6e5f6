"""Recordings to a voice."""

import math
from pathlib import Path

import numpy as np
import soxr
import torch

from tritone.audio.budget import Budget
from tritone.audio.reference import name_of, read_speech
from tritone.core.errors import TooLargeError
from tritone.core.tensors import Array
from tritone.families.qwen3.checkpoint.codec_config import CodecConfig
from tritone.families.qwen3.codec.encoder import Encoder
from tritone.families.qwen3.model.speaker import RATE, SpeakerEncoder
from tritone.families.qwen3.voice import MAX_SECONDS, Voice


def read_recordings(
    files: list[bytes], whole: bool, trim_silence: bool, level_loudness: bool, budget: Budget | None = None
) -> Array:
    """The first MAX_SECONDS of the files, joined. If they must stay `whole`, more is an error."""
    joined, most = np.zeros(0, np.float32), MAX_SECONDS * RATE
    for number, file in enumerate(files):
        samples, rate = read_speech(file, name_of(number), MAX_SECONDS, trim_silence, level_loudness, budget)
        if len(joined := np.concatenate([joined, _resampled(samples, rate)])) > most:
            break
    if whole and len(joined) > most:
        raise TooLargeError(
            f"with reference_text, reference_audio may last {MAX_SECONDS} s in all; "
            "send a shorter recording with its own transcript, or leave reference_text out"
        )
    return joined[:most]


def _resampled(samples: Array, rate: int) -> Array:
    """With the resampler and the length that the reference has, through librosa."""
    if rate == RATE:
        return samples
    resampled, length = soxr.resample(samples, rate, RATE), math.ceil(len(samples) * RATE / rate)
    return np.pad(resampled[:length], (0, max(0, length - len(resampled))))


class Cloner:
    """In float32 on any device: a code is the nearest of many vectors, so rounding would change it."""

    def __init__(self, folder: Path, config: CodecConfig, device: torch.device) -> None:
        self._speaker, self._device = SpeakerEncoder.load(folder).to(device), device
        self._encoder = Encoder.load(folder, config).to(device)

    @torch.inference_mode()
    def clone(self, recording: Array, transcript: str) -> Voice:
        samples = torch.from_numpy(recording).to(self._device)
        codes = self._encoder(samples).int().cpu().numpy() if transcript else None
        return Voice(self._speaker(samples).cpu().numpy(), codes, transcript)
