"""Qwen3-TTS's reference code, in this process."""

import functools
import importlib
import json
import sys
import types
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch

from references.loading import built, packages
from tritone.core.tensors import Array

GREEDY = {"do_sample": False, "subtalker_dosample": False}


def _slaney_bank(sr: int, n_fft: int, n_mels: int, fmin: float, fmax: float) -> Array:
    """What `librosa.filters.mel` gives."""
    from transformers.audio_utils import mel_filter_bank

    return mel_filter_bank(n_fft // 2 + 1, n_mels, fmin, fmax, sr, "slaney", "slaney").T


@functools.cache
def code() -> Any:
    """The package `qwen_tts`. It imports three libraries that audio at 24 kHz does not need."""
    from transformers import AutoProcessor, MimiModel  # noqa: F401 (they look for librosa as they load)

    absent = {name: types.ModuleType(name) for name in ("sox", "onnxruntime", "librosa", "librosa.filters")}
    vars(absent["librosa.filters"])["mel"] = _slaney_bank
    sys.modules.update(absent)
    try:
        with mock.patch.object(sys, "path", [*sys.path, str(packages("qwen3"))]):
            return importlib.import_module("qwen_tts")
    finally:
        for name in absent:
            del sys.modules[name]


def reference_codec(folder: Path, dtype: torch.dtype = torch.float32, device: str = "cpu") -> Any:
    """`Qwen3TTSTokenizer`, from a checkpoint's folder."""
    from transformers import EncodecFeatureExtractor

    folder, module = folder / "speech_tokenizer", code().inference.qwen3_tts_tokenizer
    codec = module.Qwen3TTSTokenizer()
    codec.config = module.Qwen3TTSTokenizerV2Config(**json.loads((folder / "config.json").read_text()))
    codec.model = built(lambda: module.Qwen3TTSTokenizerV2Model(codec.config), folder, dtype, device)
    codec.feature_extractor, codec.device = EncodecFeatureExtractor.from_pretrained(folder), device
    return codec


def reference_model(folder: Path, dtype: torch.dtype = torch.float32, device: str = "cpu") -> Any:
    """`Qwen3TTSModel`. Its own `from_pretrained` leaves the rotary frequencies unset under transformers 5."""
    from transformers import Qwen2Tokenizer

    module = code().core.models
    config = module.Qwen3TTSConfig(**json.loads((folder / "config.json").read_text()))
    model = built(lambda: module.Qwen3TTSForConditionalGeneration(config), folder, dtype, device)
    model.load_speech_tokenizer(reference_codec(folder, dtype, device))
    processor = module.Qwen3TTSProcessor(Qwen2Tokenizer.from_pretrained(folder))
    return code().Qwen3TTSModel(model, processor, json.loads((folder / "generation_config.json").read_text()))


def reference_speech(reference: Any, text: str, max_frames: int, **given: Any) -> tuple[Array, Array]:
    """The codes and samples of one text, from the call that suits the checkpoint. Greedy unless told.

    `given` are that call's arguments, such as `language`, `speaker`, `instruct`, `ref_audio` and `ref_text`.
    """
    call = {
        "base": reference.generate_voice_clone,
        "custom_voice": reference.generate_custom_voice,
        "voice_design": reference.generate_voice_design,
    }[reference.model.tts_model_type]
    generate, codes = reference.model.generate, []

    def keeping_codes(**arguments: Any) -> Any:
        result = generate(**arguments)
        codes.extend(result[0])
        return result

    with mock.patch.object(reference.model, "generate", keeping_codes):
        (samples,), _ = call(text, **GREEDY | given, max_new_tokens=max_frames + 1)
    return codes[0].cpu().numpy().astype(np.int32), samples


def reference_codes(codec: Any, samples: Array) -> Array:
    """Frames of codes for mono samples at 24 kHz."""
    return codec.encode(samples, sr=24000).audio_codes[0].cpu().numpy().astype(np.int32)


@torch.inference_mode()
def reference_audio(codec: Any, codes: Array) -> Array:
    """The samples of frames of codes, in one pass. The reference's `decode` starts anew every 300 frames."""
    frames = torch.as_tensor(np.asarray(codes), dtype=torch.long, device=codec.device)
    return codec.model.decoder(frames.T[None]).flatten().float().cpu().numpy()
