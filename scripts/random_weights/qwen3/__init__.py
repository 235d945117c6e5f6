"""Qwen3-TTS checkpoints with random weights, in the published layout. They make noise, at the real cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from random_weights import vocabulary
from random_weights.files import save, write_json
from random_weights.initializer import Initializer
from random_weights.qwen3 import codec, speaker, talker

KINDS = ("base", "custom_voice", "voice_design")


@dataclass(frozen=True)
class Size:
    name: str  # `tts_model_size`
    talker: Mapping[str, Any]
    speaker: Mapping[str, Any]
    codec: Mapping[str, Any]
    dtype: torch.dtype  # of all but the codec, which is published in float32
    stop_gain: float  # the spread of the stop's logit, against the codes'. At 0 speech never stops by itself.


SMALL = Size("1b7", talker.SMALL, speaker.SMALL, codec.SMALL, torch.float32, 1.6)
# As in the 0.6B model, the predictor is as wide as the talker, and has no projection.
SMALL_UNPROJECTED = replace(SMALL, name="0b6", talker=talker.SMALL_UNPROJECTED)
FULL_0B6 = Size("0b6", talker.FULL_0B6, {}, codec.FULL, torch.bfloat16, 0.0)
FULL_1B7 = replace(FULL_0B6, name="1b7", talker=talker.FULL_1B7)

_SPECIAL_TOKENS = [
    *("<|endoftext|>", "<|im_start|>", "<|im_end|>"),
    *(f"<|reserved_{number}|>" for number in range(25)),
    *("<tts_pad>", "<tts_text_bos>", "<tts_text_eod>"),
]
_UNUSED_ROWS = 262  # of the text embedding, after the special tokens
_SAMPLING = {"temperature": 0.9, "top_k": 50, "top_p": 1.0}
_GENERATION = {
    "do_sample": True,
    "subtalker_dosample": True,
    "repetition_penalty": 1.05,
    "max_new_tokens": 8192,
    **_SAMPLING,
    **{f"subtalker_{name}": value for name, value in _SAMPLING.items()},
}


def write(
    folder: Path,
    size: Size,
    kind: str = "base",
    device: str | torch.device = "cpu",
    texts: Sequence[str] = (),
) -> None:
    """The weights are drawn on `device`. Kinds differ only in their config and speaker encoder.

    The tokenizer learns the words of `texts`.
    """
    if kind not in KINDS:
        raise ValueError(f"the kind must be one of {', '.join(KINDS)}, not {kind!r}")
    folder.mkdir(parents=True, exist_ok=True)
    speaker_config = {"enc_dim": size.talker["hidden_size"], "sample_rate": 24000, **size.speaker}
    config = {
        "architectures": ["Qwen3TTSForConditionalGeneration"],
        "model_type": "qwen3_tts",
        "tokenizer_type": size.codec["model_type"],
        "tts_model_size": size.name,
        "tts_model_type": kind,
        **_write_tokenizer(folder, size.talker["text_vocab_size"], texts),
        "talker_config": {**size.talker, **talker.voices(kind)},
    }
    init = Initializer(size.dtype, device)
    talker.draw(size.talker, init, size.stop_gain)
    if kind == "base":
        config["speaker_encoder_config"] = speaker_config
        speaker.draw(speaker_config, init)
    write_json(folder / "config.json", config)
    write_json(folder / "generation_config.json", _GENERATION)
    save(init.tensors, folder / "model.safetensors")
    write_codec(folder / "speech_tokenizer", size, device)


def write_codec(folder: Path, size: Size, device: str | torch.device = "cpu") -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_json(folder / "config.json", size.codec)
    write_json(folder / "preprocessor_config.json", codec.PREPROCESSOR)
    save(codec.draw(size.codec, Initializer(torch.float32, device)), folder / "model.safetensors")


def _write_tokenizer(folder: Path, rows: int, texts: Sequence[str]) -> dict[str, int]:
    """Returns the ids that config.json repeats."""
    ids = vocabulary.write(folder, rows - len(_SPECIAL_TOKENS) - _UNUSED_ROWS, _SPECIAL_TOKENS, texts).special
    (folder / "tokenizer.json").unlink()  # the published folders have only vocab.json and merges.txt
    write_json(folder / "preprocessor_config.json", {"processor_class": "Qwen3TTSProcessor"})
    return {
        "im_start_token_id": ids["im_start"],
        "im_end_token_id": ids["im_end"],
        "tts_pad_token_id": ids["tts_pad"],
        "tts_bos_token_id": ids["tts_text_bos"],
        "tts_eos_token_id": ids["tts_text_eod"],
    }
