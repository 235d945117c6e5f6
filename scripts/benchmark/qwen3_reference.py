"""The baseline: the reference package's own `generate_custom_voice`, which does not stream."""

import time
from pathlib import Path

import torch
from parts import Figures
from qwen3_workload import LANGUAGE, SPEAKER, TEXTS

from references import qwen3 as reference

reference.code()


def measure(model: Path, device: str, batch: int) -> Figures:
    """The shortest texts, since its pace is steady and slow. In the batch none waits for a longer one."""
    torch.backends.cuda.enable_cudnn_sdp(False)  # it plans anew for each length, which would flatter us
    package = reference.reference_model(model, torch.bfloat16 if device == "cuda" else torch.float32, device)
    package.model.tts_model_type = "custom_voice"

    def speak(texts: list[str], frames: int) -> tuple[float, float]:
        """The seconds of audio, and the seconds that they took."""
        began = time.perf_counter()
        audio, rate = package.generate_custom_voice(texts, SPEAKER, LANGUAGE, max_new_tokens=frames + 1)
        return sum(map(len, audio)) / rate, time.perf_counter() - began

    texts = sorted(TEXTS, key=len)[:batch]
    speak(texts, 2)
    speak(texts[:1], 2)
    (seconds, alone), (total, together) = (speak(each, len(texts[0])) for each in (texts[:1], texts))
    return {
        "times_real_time": seconds / alone,
        "audio_seconds": seconds,
        "first_audio_ms": 1000 * alone,
        "two_frames_ms": 1000 * speak(texts[:1], 2)[1],  # the soonest that it could, if it streamed
        "batch": len(texts),
        "batch_audio_seconds_per_second": total / together,
    }
