"""The GPT-2 that turns a voice and a text into audio tokens.

Its sequence is: the voice's latents; start-text, the text and stop-text; start-audio and the audio.
Text and audio each count their positions from zero, and the voice has none.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tritone.core.errors import CheckpointError
from tritone.families.xtts.checkpoint import Checkpoint
from tritone.families.xtts.checkpoint.config import Config
from tritone.families.xtts.checkpoint.weights import Weights
from tritone.nn.decoder import CachedAttention, Decoder
from tritone.nn.layers import Layers

# GPT-2 stores its linear layers transposed.
_TRANSPOSED = ("c_attn.weight", "c_proj.weight", "c_fc.weight")


class SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int, layers: Layers, name: str) -> None:
        super().__init__()
        self.c_attn = layers.qkv(width, heads, f"{name}.c_attn")
        self.attend = layers.attention(width, heads, f"{name}.attend")
        self.c_proj = layers.row_parallel(width, width, f"{name}.c_proj")

    def forward(self, x: Tensor) -> Tensor:
        return self.c_proj(self.attend(*self.c_attn(x).chunk(3, -1)))


class FeedForward(nn.Module):
    def __init__(self, width: int, layers: Layers, name: str) -> None:
        super().__init__()
        self.c_fc = layers.column_parallel(width, 4 * width, f"{name}.c_fc")
        self.c_proj = layers.row_parallel(4 * width, width, f"{name}.c_proj")

    def forward(self, x: Tensor) -> Tensor:
        return self.c_proj(functional.gelu(self.c_fc(x), approximate="tanh"))


class Block(nn.Module):
    def __init__(self, width: int, heads: int, layers: Layers, name: str) -> None:
        super().__init__()
        self.ln_1 = nn.LayerNorm(width)
        self.attn = SelfAttention(width, heads, layers, f"{name}.attn")
        self.ln_2 = nn.LayerNorm(width)
        self.mlp = FeedForward(width, layers, f"{name}.mlp")

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.attn(self.ln_1(x))
        return x + self.mlp(self.ln_2(x))


class Gpt(Decoder):
    def __init__(self, config: Config, text_vocab: int, voice_rows: int, layers: Layers) -> None:
        super().__init__()
        width = config.width
        self.voice_rows = voice_rows
        self.text_embedding = nn.Embedding(text_vocab, width)
        self.text_pos_embedding = nn.Embedding(config.max_text_tokens + 3, width)
        self.mel_embedding = nn.Embedding(config.audio_vocab, width)
        self.mel_pos_embedding = nn.Embedding(config.max_audio_tokens + 6, width)
        self.h = layers.stack(config.layers, lambda name: Block(width, config.heads, layers, name), "h")
        self.ln_f = nn.LayerNorm(width)
        self.final_norm = nn.LayerNorm(width)
        self.mel_head = nn.Linear(width, config.audio_vocab)

    def embed(self, tokens: Tensor, positions: Tensor, origins: Tensor, prefix: Tensor | None) -> Tensor:
        audio = _look_up(self.mel_embedding, tokens) + _look_up(self.mel_pos_embedding, positions - origins)
        if prefix is None:
            return audio
        text_positions = positions - self.voice_rows
        text = _look_up(self.text_embedding, tokens) + _look_up(self.text_pos_embedding, text_positions)
        prompt = torch.where((text_positions < 0)[..., None], prefix, text)
        return torch.where((positions < origins)[..., None], prompt, audio)

    def transform(self, hidden: Tensor) -> Tensor:
        for block in self.h:
            hidden = block(hidden)
        return hidden

    def latents(self, hidden: Tensor) -> Tensor:
        return self.final_norm(self.ln_f(hidden))

    def logits(self, latents: Tensor) -> Tensor:
        return self.mel_head(latents)

    def cached_attention(self, layer: int) -> CachedAttention | None:
        block = self.h[layer]
        return CachedAttention(block.attn.c_attn, block.attn.attend) if isinstance(block, Block) else None


def _look_up(table: nn.Embedding, index: Tensor) -> Tensor:
    """Every row is looked up in every table; the rows that fall outside one do not use its result."""
    return table(index.clamp(0, table.num_embeddings - 1))


def stored_name(name: str) -> str:
    """What Coqui calls one of `Gpt`'s tensors."""
    name = name.replace("pos_embedding.", "pos_embedding.emb.")
    return f"gpt.gpt.{name}" if name.startswith(("h.", "ln_f.")) else f"gpt.{name}"


def reoriented(name: str, tensor: Tensor) -> Tensor:
    """Converts between Coqui's orientation of a tensor and `Gpt`'s, either way."""
    return tensor.T if name.endswith(_TRANSPOSED) else tensor


def voice_rows(weights: Weights) -> int:
    return len(weights["gpt.conditioning_perceiver.latents"])


def build(ref: str, layers: Layers, kind: type[Gpt] = Gpt) -> tuple[Gpt, Weights]:
    """The model, with no weights loaded, and its weights."""
    checkpoint = Checkpoint(ref)
    stored = checkpoint.weights()
    if (depth := stored.count("gpt.gpt.h.")) > checkpoint.config.layers:
        raise CheckpointError(f"the checkpoint has {depth} layers, more than its config.json says")
    sizes = checkpoint.config, checkpoint.tokenizer.size, voice_rows(stored)
    with torch.device("meta"):
        whole = Gpt(*sizes, Layers())
    weights = Weights({name: reoriented(name, stored[stored_name(name)]) for name in whole.state_dict()})
    return kind(*sizes, layers), weights.matching(whole)
