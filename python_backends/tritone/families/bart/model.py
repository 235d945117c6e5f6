"""BART. Each method maps rows to rows, one row for each token."""

from collections.abc import Callable
from functools import partial
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from tritone.core.errors import CheckpointError
from tritone.families.bart.checkpoint.config import Config, Stack
from tritone.nn.decoder import EncoderDecoder, padded_vocab
from tritone.nn.layers import Layers

POSITION_OFFSET = 2
_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    **{"gelu": functional.gelu, "relu": functional.relu, "silu": functional.silu, "swish": functional.silu},
    **dict.fromkeys(
        ["gelu_new", "gelu_fast", "gelu_pytorch_tanh"], partial(functional.gelu, approximate="tanh")
    ),
}


class Block(nn.Module):
    """What the encoder's and the decoder's blocks have in common."""

    def __init__(self, config: Config, stack: Stack, layers: Layers, name: str) -> None:
        super().__init__()
        if config.activation not in _ACTIVATIONS:
            raise CheckpointError(f"activation_function must be one of {', '.join(_ACTIVATIONS)}")
        width, self.activated = config.width, layers.activated(_ACTIVATIONS[config.activation])
        self.qkv_proj = layers.qkv(width, stack.heads, f"{name}.qkv_proj")
        self.out_proj = layers.row_parallel(width, width, f"{name}.out_proj")
        self.self_attn_layer_norm = layers.norm_of_sum(width)
        self.fc1 = layers.column_parallel(width, stack.inner, f"{name}.fc1")
        self.fc2 = layers.row_parallel(stack.inner, width, f"{name}.fc2")
        self.final_layer_norm = layers.norm_of_sum(width)

    def self_attention(self, x: Tensor, attend: nn.Module) -> Tensor:
        return self.self_attn_layer_norm(x, self.out_proj(attend(*self.qkv_proj(x).chunk(3, -1))))

    def feed_forward(self, x: Tensor) -> Tensor:
        return self.final_layer_norm(x, self.fc2(self.activated(self.fc1, x)))


class EncoderBlock(Block):
    def __init__(self, config: Config, layers: Layers, name: str) -> None:
        super().__init__(config, config.encoder, layers, name)
        self.attend = layers.encoder_attention(config.width, config.encoder.heads)

    def forward(self, x: Tensor) -> Tensor:
        return self.feed_forward(self.self_attention(x, self.attend))


class DecoderBlock(Block):
    def __init__(self, config: Config, layers: Layers, name: str) -> None:
        super().__init__(config, config.decoder, layers, name)
        width = config.width
        self.attend = layers.decoder_attention(width, config.decoder.heads, f"{name}.attend")
        self.source_q_proj = layers.column_parallel(width, width, f"{name}.source_q_proj")
        self.source_k_proj = layers.column_parallel(width, width, f"{name}.source_k_proj")
        self.source_v_proj = layers.column_parallel(width, width, f"{name}.source_v_proj")
        self.source_out_proj = layers.row_parallel(width, width, f"{name}.source_out_proj")
        self.encoder_attn_layer_norm = layers.norm_of_sum(width)

    def store_cross_kv(self, source: Tensor) -> None:
        self.attend.store_cross_kv(self.source_k_proj(source), self.source_v_proj(source))

    def forward(self, x: Tensor) -> Tensor:
        x = self.self_attention(x, self.attend)
        attended = self.attend.cross_attend(self.source_q_proj(x), self.source_k_proj, self.source_v_proj)
        return self.feed_forward(self.encoder_attn_layer_norm(x, self.source_out_proj(attended)))


class Side(nn.Module):
    def __init__(self, config: Config, blocks: nn.ModuleList) -> None:
        super().__init__()
        self.scale = config.width**0.5 if config.scale_embedding else 1.0
        self.embed_positions = nn.Embedding(config.positions + POSITION_OFFSET, config.width)
        self.layernorm_embedding = nn.LayerNorm(config.width)
        self.layers = blocks

    def embed(self, vectors: Tensor, positions: Tensor) -> Tensor:
        return self.layernorm_embedding(
            vectors * self.scale + self.embed_positions(positions + POSITION_OFFSET)
        )

    def forward(self, x: Tensor) -> Tensor:
        for block in self.layers:
            x = block(x)
        return x


class Bart(EncoderDecoder):
    def __init__(self, config: Config, layers: Layers) -> None:
        super().__init__()
        vocab = padded_vocab(config.vocab)
        tables = ["shared"] if config.tied else ["encoder", "decoder", "head"]
        self.tables = nn.ParameterDict({name: torch.empty(vocab, config.width) for name in tables})
        self.final_logits_bias = nn.Parameter(torch.empty(vocab))
        self.encoder, self.decoder = (
            Side(config, layers.stack(stack.layers, partial(block, config, layers), f"{name}.layers"))
            for name, stack, block in (
                ("encoder", config.encoder, EncoderBlock),
                ("decoder", config.decoder, DecoderBlock),
            )
        )

    def encode(self, tokens: Tensor, positions: Tensor) -> Tensor:
        vectors = functional.embedding(tokens, self._table("encoder"))
        return self.encoder(self.encoder.embed(vectors, positions))

    def store_cross_kv(self, source: Tensor) -> None:
        for block in self.decoder.layers:
            cast(DecoderBlock, block).store_cross_kv(source)

    def embed(self, tokens: Tensor, positions: Tensor, origins: Tensor, prefix: Tensor | None) -> Tensor:
        return self.decoder.embed(functional.embedding(tokens, self._table("decoder")), positions)

    def transform(self, hidden: Tensor) -> Tensor:
        return self.decoder(hidden)

    def latents(self, hidden: Tensor) -> Tensor:
        return hidden

    def logits(self, latents: Tensor) -> Tensor:
        return functional.linear(latents, self._table("head"), self.final_logits_bias)

    def _table(self, role: str) -> Tensor:
        return self.tables["shared" if "shared" in self.tables else role]
