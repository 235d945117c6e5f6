"""The audio tokenizer's sizes, named as in its config.json."""

import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from tritone.core.errors import CheckpointError

# Settings with only one implemented value, which is also the reference's default.
# `scale_embedding` and `max_audio_seconds` are not here because the reference's results never depend on them.
_ONLY = {
    **{"activation_function": "gelu", "ln_type": "LayerNorm", "vocoder_padding": "same"},
    **{"position_embedding_type": "rope", "rope_type": "default", "rope_scaling": None},
    **{"encoder_causal": False, "encoder_attn_window_size": [-1, -1]},
    **{"decoder_causal": True, "decoder_attn_window_size": [-1, -1]},
}
_ONLY_SIZES = {
    **{"kernel_size": 3, "stride_size": 2, "avg_pooler": 2},
    **{"decoder_kernel_size": 3, "decoder_stride_size": 2},
}


@dataclass(frozen=True)
class Config:
    sampling_rate: int
    nfft: int
    window_size: int
    hop_length: int
    n_mels: int
    fmin: float
    fmax: float
    d_model: int
    rope_theta: float
    kernel_size: int
    stride_size: int
    avg_pooler: int
    encoder_layers: int
    encoder_attention_heads: int
    encoder_ffn_dim: int
    encoder_skip_layer_id: int | None  # counted from 1
    num_quantizers: int
    codebook_size: tuple[int, ...]  # one for each quantizer
    decoder_layers: int
    decoder_attention_heads: int
    decoder_ffn_dim: int
    decoder_kernel_size: int
    decoder_stride_size: int
    vocoder_dim: int
    vocoder_num_layers: int
    vocoder_attention_heads: int
    vocoder_intermediate_dim: int
    vocoder_attn_window_size: tuple[int, ...]  # the rows seen to the left, and to the right

    @property
    def samples_per_frame(self) -> int:
        return self.hop_length * self.stride_size * self.avg_pooler


def read_config(raw: dict[str, Any], path: Path) -> Config:
    def check(name: str, good: object, wanted: str) -> None:
        if name not in raw and not good:
            raise CheckpointError(f"{path} has no {name}: is it MiMo's audio tokenizer?")
        if not good:
            raise CheckpointError(f"{name} in {path} must be {wanted}, not {json.dumps(raw[name])}")

    if isinstance(rope := raw.get("rope_parameters"), dict):  # where transformers 5 saves them
        raw = raw | rope
    sizes = {field.name: raw.get(field.name, 0) for field in fields(Config) if field.type is int}
    for name, size in sizes.items():
        check(name, _whole([size], 1), "a positive whole number")
    for name, only in (_ONLY | _ONLY_SIZES).items():
        check(name, raw.get(name) in (None, only), f"{json.dumps(only)}, since nothing else is implemented")
    for stack, width in (("encoder", "d_model"), ("decoder", "d_model"), ("vocoder", "vocoder_dim")):
        name = f"{stack}_attention_heads"
        check(name, sizes[width] % (2 * sizes[name]) == 0, f"a divisor of half of {width}")
    check("window_size", sizes["window_size"] <= sizes["nfft"], "at most nfft")

    theta, low, high = raw.get("rope_theta", 10_000), raw.get("fmin", 0), raw.get("fmax")
    high = sizes["sampling_rate"] // 2 if high is None else high
    check("rope_theta", isinstance(theta, int | float) and theta > 0, "a positive number")
    check("fmin", isinstance(low, int | float) and low >= 0, "a frequency")
    check("fmax", isinstance(high, int | float) and high > low, "null or a frequency above fmin")

    skip, books = raw.get("encoder_skip_layer_id"), raw.get("codebook_size")
    window, count = raw.get("vocoder_attn_window_size", ()), sizes["num_quantizers"]
    books = books if isinstance(books, list) and books else [books]
    check("encoder_skip_layer_id", skip in (None, *range(1, sizes["encoder_layers"] + 1)), "null or a layer")
    check("codebook_size", _whole(books, 1), "a list of positive whole numbers")
    check("vocoder_attn_window_size", _whole(window, 0) and len(window) == 2, "[left, right], both limited")
    return Config(
        **sizes,
        fmin=low,
        fmax=high,
        rope_theta=theta,
        encoder_skip_layer_id=skip,
        codebook_size=tuple((books + books[-1:] * count)[:count]),
        vocoder_attn_window_size=tuple(window),
    )


def _whole(values: object, least: int) -> bool:
    return isinstance(values, list) and all(type(value) is int and value >= least for value in values)
