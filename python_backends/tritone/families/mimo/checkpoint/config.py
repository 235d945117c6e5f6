"""The language model's sizes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tritone.core.errors import CheckpointError
from tritone.nn.heads import Heads, Stack

# Settings that would change the arithmetic, each with the value that is implemented.
_FIXED = {"hidden_act": "silu", "use_sliding_window": False, "rope_type": "default"}


@dataclass(frozen=True)
class Config:
    vocab: int
    positions: int
    backbone: Stack
    patch_encoder: Stack  # the input local transformer
    patch_decoder: Stack  # the local transformer
    causal_encoder: bool
    tied: bool
    group_size: int
    speech_vocab: tuple[int, ...]
    empty_codes: tuple[int, ...]
    delays: tuple[int, ...]

    @property
    def channels(self) -> int:
        return len(self.delays)


def read_config(raw: dict[str, Any], path: Path) -> Config:
    if not any(str(name).startswith("MiMoAudio") for name in raw.get("architectures") or ()):
        raise CheckpointError(f"{path} does not describe MiMo-Audio's language model")
    raw = raw | (raw.get("rope_parameters") or raw.get("rope_scaling") or {})
    for name, value in _FIXED.items():
        if raw.get(name, raw.get("type", value) if name == "rope_type" else value) != value:
            raise CheckpointError(f"{name} in {path} must be {value!r}")
    try:
        return _config({name: value for name, value in raw.items() if value is not None})
    except KeyError as error:
        raise CheckpointError(f"{path} lacks {error}") from None
    except (ValueError, TypeError, ZeroDivisionError) as error:
        raise CheckpointError(f"{path} cannot be used: {error}") from None


def _config(raw: dict[str, Any]) -> Config:
    def per_channel(name: str) -> tuple[int, ...]:
        values = tuple(int(part) for part in str(raw[name]).split("-"))
        if len(values) not in (1, raw["audio_channels"]):
            raise ValueError(f"{name} needs one number, or one for each channel")
        return values * (raw["audio_channels"] // len(values))

    def local(layers: int, width: int, inner: int, positions: int) -> Stack:
        count = raw["local_attn_heads"]
        return Stack(layers, width, Heads(count, count, width // count, theta, positions), inner, eps)

    width, count = raw["hidden_size"], raw["num_attention_heads"]
    theta, eps, positions = float(raw["rope_theta"]), raw["rms_norm_eps"], raw["max_position_embeddings"]
    heads = Heads(
        count, raw.get("num_key_value_heads", count), raw.get("head_dim", width // count), theta, positions
    )
    encoder_width, group_size = raw.get("input_local_dim", raw["local_dim"]), raw["group_size"]
    delays = per_channel("delay_pattern")
    passes = group_size + max(delays)
    return Config(
        vocab=raw["vocab_size"],
        positions=positions,
        backbone=Stack(raw["num_hidden_layers"], width, heads, raw["intermediate_size"], eps),
        patch_encoder=local(raw["input_local_layers"], encoder_width, 4 * encoder_width, group_size),
        patch_decoder=local(raw["local_layers"], raw["local_dim"], raw["local_ffn_dim"], passes),
        causal_encoder=not raw.get("input_full_attention", False),
        tied=raw.get("tie_word_embeddings", False),
        group_size=group_size,
        speech_vocab=per_channel("speech_vocab_size"),
        empty_codes=per_channel("speech_zeroemb_idx"),
        delays=delays,
    )
