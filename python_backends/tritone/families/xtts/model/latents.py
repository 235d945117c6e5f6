"""Teacher-forced passes: what the GPT computed while it sampled given audio tokens."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tritone.core.tensors import Array
from tritone.families.xtts.checkpoint import Checkpoint
from tritone.families.xtts.model import gpt
from tritone.nn.layers import Layers, attend_whole

BATCH = 16

Head = tuple[int, int]  # a layer, and a head in it


class Generated(NamedTuple):
    """One generation."""

    voice: int  # its index among the voices of the pass
    prompt: list[int]
    tokens: Array

    @property
    def rows(self) -> int:
        """The last token was sampled, but never fed back."""
        return len(self.prompt) + len(self.tokens) - 1


class LatentExtractor:
    def __init__(self, checkpoint: Checkpoint, device: torch.device, dtype: torch.dtype) -> None:
        with torch.device("meta"):
            model, weights = gpt.build(checkpoint.files.ref, Layers())
        self._model = weights.fill(model).to(device, dtype)
        self._device, self._dtype, self._heads = device, dtype, checkpoint.config.heads

    def __call__(self, voice: Array, prompts: list[list[int]], tokens: list[Array]) -> list[Array]:
        """The latents that each sequence of tokens would have been sampled from."""
        generated = [Generated(0, prompt, audio) for prompt, audio in zip(prompts, tokens, strict=True)]
        batches = (generated[start : start + BATCH] for start in range(0, len(generated), BATCH))
        return [latents for batch in batches for latents in self._latents(voice, batch)]

    @torch.inference_mode()
    def text_attention(self, voices: Array, generated: Sequence[Generated], heads: Sequence[Head]) -> Tensor:
        """The weight that each head gives the text as each audio token is sampled.

        It is [generations, heads, audio tokens, text tokens] in float32, padded with zeros. The text includes
        its start and stop tokens. No layer above the last head is run.
        """
        hidden, origins = self._embed(voices, generated)
        rows, first = hidden.shape[1], self._model.voice_rows
        positions = torch.arange(rows, device=self._device)
        steps = positions[: max(len(each.tokens) for each in generated)]
        sampling = (origins + steps).clamp(max=rows - 1)  # the rows from which the tokens were sampled
        later = positions > sampling[:, None, :, None]
        lengths = torch.tensor([[len(each.tokens)] for each in generated], device=self._device)
        text = slice(first, max(len(each.prompt) for each in generated) - 1)
        batch, last = torch.arange(len(generated), device=self._device)[:, None], max(heads)[0]
        weights: dict[Head, Tensor] = {}
        for layer, block in enumerate(self._model.h):
            assert isinstance(block, gpt.Block)
            query, key, value = block.attn.c_attn(block.ln_1(hidden)).chunk(3, -1)
            if chosen := [head for head in heads if head[0] == layer]:
                # Fused attention keeps no weights, so those of the chosen heads are computed again.
                q, k = (self._of_heads(x, chosen) for x in (query[batch, sampling], key))
                scores = (q @ k.mT * q.shape[-1] ** -0.5).masked_fill(later, -torch.inf)
                weights.update(zip(chosen, scores.softmax(-1)[..., text].unbind(1), strict=True))
            if layer == last:
                break
            hidden = hidden + block.attn.c_proj(attend_whole(query, key, value, self._heads, causal=True))
            hidden = hidden + block.mlp(block.ln_2(hidden))
        own = (steps < lengths)[:, None, :, None] & (positions[text] < origins)[:, None, None, :]
        return torch.stack([weights[head] for head in heads], 1) * own

    def _of_heads(self, x: Tensor, heads: Sequence[Head]) -> Tensor:
        """From [batch, rows, width] to [batch, heads, rows, size], in float32, so that scores fit."""
        each = x.chunk(self._heads, -1)
        return torch.stack([each[head] for _, head in heads], 1).float()

    @torch.inference_mode()
    def _latents(self, voice: Array, generated: Sequence[Generated]) -> list[Array]:
        hidden, _ = self._embed(voice[None], generated)
        latents = self._model.latents(self._model.transform(hidden)).float().cpu().numpy()
        return [latents[row, len(each.prompt) - 1 : each.rows] for row, each in enumerate(generated)]

    def _embed(self, voices: Array, generated: Sequence[Generated]) -> tuple[Tensor, Tensor]:
        """The first layer's input, and the position of each start-audio token."""
        # Padding comes after each sequence, where causal attention cannot see it.
        padded = np.zeros((len(generated), max(each.rows for each in generated)), np.int64)
        for row, each in zip(padded, generated, strict=True):
            row[: each.rows] = np.concatenate([each.prompt, each.tokens[:-1]])
        ids = torch.from_numpy(padded).to(self._device)
        origins = torch.tensor([[len(each.prompt) - 1] for each in generated], device=self._device)
        positions = torch.arange(ids.shape[1], device=self._device).expand_as(ids)
        latents = torch.tensor(voices).to(self._device, self._dtype)
        prefix = latents.new_zeros(*ids.shape, latents.shape[2])
        prefix[:, : latents.shape[1]] = latents[[each.voice for each in generated]]
        return self._model.embed(ids, positions, origins, prefix), origins
