"""The talker and its code predictor: two Qwen3 stacks.

The talker takes one position for each frame, and gives the frame's first code. From its hidden state and
that code, the predictor gives the other codes, one after another.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from tritone.families.qwen3.checkpoint.config import Config
from tritone.nn.decoder import FrameDecoder
from tritone.nn.heads import Stack
from tritone.nn.layers import Layers
from tritone.nn.qwen import Qwen
from tritone.nn.rotary import QkNorm


class TextProjection(nn.Module):
    def __init__(self, text_width: int, width: int) -> None:
        super().__init__()
        self.linear_fc1, self.linear_fc2 = nn.Linear(text_width, text_width), nn.Linear(text_width, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.linear_fc2(functional.silu(self.linear_fc1(x)))


class CodePredictor(nn.Module):
    def __init__(self, config: Config, layers: Layers, qwen: type[Qwen]) -> None:
        super().__init__()
        stack, width = config.predictor, config.talker.width
        self.small_to_mtp_projection = (
            nn.Identity() if width == stack.width else nn.Linear(width, stack.width)
        )
        self.model = qwen(stack, layers, lambda _: layers.stepwise_attention(stack.heads, _qk_norm(stack)))
        self.lm_head = nn.ModuleList(
            nn.Linear(stack.width, config.codebook_size, bias=False) for _ in range(1, config.codebooks)
        )

    def forward(self, x: Tensor, *at: int) -> Tensor:
        """The logits of the codebook whose number is the last of the positions `at`."""
        hidden = self.model(self.small_to_mtp_projection(x), *at)
        return self.lm_head[at[-1] - 1](hidden.chunk(len(at))[-1])


class Talker(FrameDecoder):
    starts: Tensor

    def __init__(self, config: Config, layers: Layers, qwen: type[Qwen] = Qwen) -> None:
        super().__init__(config.codebooks, config.codebook_size)
        stack = config.talker
        self.text_embedding = _table(config.text_vocab, config.text_width)
        self.text_projection = TextProjection(config.text_width, stack.width)
        # The codebooks' tables, one after another. The first is longer, since it has the special ids.
        self._starts = [0, *(config.vocab + n * config.codebook_size for n in range(config.codebooks - 1))]
        self.register_buffer("starts", torch.tensor(self._starts), persistent=False)
        self.codec_embedding = _table(self._starts[-1] + config.codebook_size, stack.width)
        self.model = qwen(
            stack, layers, lambda name: layers.rotary_attention(stack.heads, name, _qk_norm(stack))
        )
        self.codec_head = nn.Linear(stack.width, config.vocab, bias=False)
        self.code_predictor = CodePredictor(config, layers.unsharded(), qwen)

    def embed(self, tokens: Tensor, positions: Tensor, origins: Tensor, prefix: Tensor | None) -> Tensor:
        assert prefix is not None
        text, codes = tokens[:, 0], tokens[:, 1:]
        rows, present = codes.clamp(min=0) + self.starts, (codes >= 0).to(prefix.dtype)
        frames = (present[:, None] @ self.codec_embedding(rows))[:, 0]
        return self.text_projection(self.text_embedding(text)) + frames + prefix

    def transform(self, hidden: Tensor) -> Tensor:
        return self.model(hidden)

    def latents(self, hidden: Tensor) -> Tensor:
        return hidden

    def logits(self, latents: Tensor) -> Tensor:
        return self.codec_head(latents)

    def complete_frames(
        self, latents: Tensor, first: Tensor, choose: Callable[[Tensor, int], Tensor]
    ) -> Tensor:
        opening = torch.cat([latents, self.codec_embedding(first)])
        codes = [first, choose(self.code_predictor(opening, 0, 1), 1)]
        for codebook in range(2, self.codebooks):
            x = functional.embedding(codes[-1], self.codec_embedding.weight[self._starts[codebook - 1] :])
            codes.append(choose(self.code_predictor(x, codebook), codebook))
        return torch.stack(codes, 1)


def _qk_norm(stack: Stack) -> QkNorm:
    return QkNorm(stack.heads.size, stack.eps)


def _table(rows: int, width: int) -> nn.Embedding:
    """Left unfilled, since drawing so many numbers takes seconds on a CPU."""
    return nn.Embedding.from_pretrained(torch.empty(rows, width))
