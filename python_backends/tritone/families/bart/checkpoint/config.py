"""A checkpoint's sizes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from tritone.core.errors import CheckpointError

# What transformers assumes where config.json is silent.
_DEFAULTS = {
    **{"vocab_size": 50265, "max_position_embeddings": 1024, "d_model": 1024},
    **{"encoder_layers": 12, "encoder_attention_heads": 16, "encoder_ffn_dim": 4096},
    **{"decoder_layers": 12, "decoder_attention_heads": 16, "decoder_ffn_dim": 4096},
}


class Stack(NamedTuple):
    layers: int
    heads: int
    inner: int


@dataclass(frozen=True)
class Config:
    vocab: int
    positions: int  # the longest source, and the longest output
    width: int
    encoder: Stack
    decoder: Stack
    activation: str
    scale_embedding: bool
    tied: bool


def read_config(raw: dict[str, Any], path: Path) -> Config:
    if raw.get("model_type") != "bart":
        raise CheckpointError(f"{path} has the model_type {raw.get('model_type')!r}, not 'bart'")
    sizes = {name: raw.get(name, default) for name, default in _DEFAULTS.items()}
    for name, size in sizes.items():
        if not isinstance(size, int) or size < 1:
            raise CheckpointError(f"{name} in {path} must be a positive whole number, not {size!r}")
    encoder, decoder = (
        Stack(sizes[f"{side}_layers"], sizes[f"{side}_attention_heads"], sizes[f"{side}_ffn_dim"])
        for side in ("encoder", "decoder")
    )
    return Config(
        vocab=sizes["vocab_size"],
        positions=sizes["max_position_embeddings"],
        width=sizes["d_model"],
        encoder=encoder,
        decoder=decoder,
        activation=raw.get("activation_function", "gelu"),
        scale_embedding=raw.get("scale_embedding", False),
        tied=raw.get("tie_word_embeddings", True),
    )
