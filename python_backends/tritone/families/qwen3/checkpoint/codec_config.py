"""The sizes of the speech tokenizer and of the speaker encoder."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from tritone.checkpoints import hub
from tritone.core.errors import CheckpointError
from tritone.nn.heads import Heads, Stack

CODEC_FOLDER = "speech_tokenizer"
# Settings that would change the arithmetic, each with the value that is implemented.
_FIXED_DECODER = {"hidden_act": "silu", "attention_bias": False, "rope_type": "default"}
_FIXED_ENCODER = _FIXED_DECODER | {
    **{"hidden_act": "gelu", "use_causal_conv": True, "pad_mode": "constant", "use_conv_shortcut": False},
    **{"audio_channels": 1, "num_residual_layers": 1, "compress": 2, "num_semantic_quantizers": 1},
    **{"kernel_size": 7, "residual_kernel_size": 3, "last_kernel_size": 3},
}
_FIXED_SPEAKER = {
    **{"sample_rate": 24000, "mel_dim": 128, "enc_res2net_scale": 8},
    **{"enc_kernel_sizes": [5, 3, 3, 3, 1], "enc_dilations": [1, 2, 3, 4, 1]},
}


class EncoderConfig(NamedTuple):
    filters: int  # of the first convolution; each downsampling doubles them
    strides: tuple[int, ...]
    transformer: Stack  # its `heads.positions` is the window: a row sees itself and one fewer before it
    code_width: int


class DecoderConfig(NamedTuple):
    code_width: int  # after the projection; a codebook's vectors are half as wide
    latent_width: int
    transformer: Stack  # with its window, as the encoder's
    upsampling: tuple[int, ...]  # before each ConvNeXt block
    channels: int  # of the waveform's first convolution; each block halves them
    rates: tuple[int, ...]  # the upsampling of each block


@dataclass(frozen=True)
class CodecConfig:
    sample_rate: int
    samples_per_frame: int
    codebooks: int
    codebook_size: int
    encoder: EncoderConfig
    decoder: DecoderConfig


class SpeakerConfig(NamedTuple):
    channels: int
    gate_channels: int
    attention_channels: int
    width: int  # of the embedding


def read_codec_config(folder: Path) -> CodecConfig:
    """`folder` is the whole checkpoint's."""
    with _reading(folder / CODEC_FOLDER / "config.json") as raw:
        if raw["model_type"] != "qwen3_tts_tokenizer_12hz":
            raise ValueError("it is not Qwen3-TTS's 12Hz tokenizer")
        encoder, decoder = _encoder(raw["encoder_config"]), _decoder(raw["decoder_config"])
        samples = math.prod(decoder.upsampling + decoder.rates)
        if 2 * math.prod(encoder.strides) != samples or raw["input_sample_rate"] != raw["output_sample_rate"]:
            raise ValueError("its encoder and decoder must have the same frames and sample rate")
        books, size = (raw["decoder_config"][name] for name in ("num_quantizers", "codebook_size"))
        return CodecConfig(raw["output_sample_rate"], samples, books, size, encoder, decoder)


def read_speaker_config(folder: Path) -> SpeakerConfig:
    """Only a Base checkpoint has one. The published ones give little more than `enc_dim`."""
    with _reading(folder / "config.json") as whole:
        raw = _checked(whole["speaker_encoder_config"], _FIXED_SPEAKER)
        return SpeakerConfig(
            raw.get("enc_channels", [512])[0],
            raw.get("enc_se_channels", 128),
            raw.get("enc_attention_channels", 128),
            raw["enc_dim"],
        )


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[dict[str, Any]]:
    try:
        yield hub.read_json(path)
    except KeyError as error:
        raise CheckpointError(f"{path} lacks {error}") from None
    except (ValueError, TypeError, AttributeError) as error:
        raise CheckpointError(f"{path} cannot be used: {error}") from None


def _checked(raw: dict[str, Any], fixed: dict[str, Any]) -> dict[str, Any]:
    raw = raw | (raw.get("rope_parameters") or raw.get("rope_scaling") or {})
    if wrong := [name for name, value in fixed.items() if raw.get(name, value) != value]:
        raise ValueError(f"{wrong[0]} must be {fixed[wrong[0]]!r}")
    return raw


def _encoder(raw: dict[str, Any]) -> EncoderConfig:
    raw = _checked(raw, _FIXED_ENCODER)
    strides = tuple(reversed(raw["upsampling_ratios"]))
    return EncoderConfig(raw["num_filters"], strides, _transformer(raw, "norm_eps"), raw["codebook_dim"])


def _decoder(raw: dict[str, Any]) -> DecoderConfig:
    raw = _checked(raw, _FIXED_DECODER)
    return DecoderConfig(
        raw["codebook_dim"],
        raw["latent_dim"],
        _transformer(raw, "rms_norm_eps"),
        tuple(raw["upsampling_ratios"]),
        raw["decoder_dim"],
        tuple(raw["upsample_rates"]),
    )


def _transformer(raw: dict[str, Any], eps: str) -> Stack:
    count, width = raw["num_attention_heads"], raw["hidden_size"]
    _checked(raw, {"num_key_value_heads": count})
    size, theta = raw.get("head_dim") or width // count, float(raw.get("rope_theta", 10_000))
    heads = Heads(count, count, size, theta, raw["sliding_window"])
    return Stack(raw["num_hidden_layers"], width, heads, raw["intermediate_size"], raw[eps])
