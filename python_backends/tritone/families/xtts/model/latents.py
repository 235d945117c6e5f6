"""Teacher-forced passes: what the GPT computed while it sampled given audio tokens."""

import numpy as np
import torch
from torch import Tensor

from tritone.core.tensors import Array
from tritone.families.xtts.checkpoint import Checkpoint
from tritone.families.xtts.model import gpt
from tritone.nn.layers import Layers

BATCH = 16


class LatentExtractor:
    def __init__(self, checkpoint: Checkpoint, device: torch.device, dtype: torch.dtype) -> None:
        with torch.device("meta"):
            model, weights = gpt.build(checkpoint.files.ref, Layers())
        self._model = weights.fill(model).to(device, dtype)
        self._device, self._dtype, self._heads = device, dtype, checkpoint.config.heads

    def __call__(self, voice: Array, prompts: list[list[int]], tokens: list[Array]) -> list[Array]:
        """The latents that each sequence of tokens would have been sampled from."""
        starts = range(0, len(prompts), BATCH)
        batches = (self._latents(voice, prompts[at : at + BATCH], tokens[at : at + BATCH]) for at in starts)
        return [latents for batch in batches for latents in batch]

    @torch.inference_mode()
    def text_attention(self, voice: Array, prompt: list[int], tokens: Array) -> Array:
        """The weight that each head gave the text, with its start and stop, as each audio token was sampled.

        It is [layers times heads, audio tokens, text tokens].
        """
        hidden, origin, weights = self._embed(voice, [prompt], [tokens]), len(prompt) - 1, []
        positions = torch.arange(hidden.shape[1], device=self._device)
        for block in self._model.h:
            assert isinstance(block, gpt.Block)
            # Fused attention keeps no weights, so they are computed again, in float32 so that scores fit.
            parts = block.attn.c_attn(block.ln_1(hidden[0])).float().chunk(3, -1)
            query, key, _ = (part.unflatten(1, (self._heads, -1)).transpose(0, 1) for part in parts)
            scores = query[:, origin:] @ key.mT * key.shape[-1] ** -0.5
            scores.masked_fill_(positions > positions[origin:, None], -torch.inf)
            weights.append(scores.softmax(-1)[..., len(voice) : origin])
            hidden = block(hidden)
        return torch.cat(weights).cpu().numpy()

    @torch.inference_mode()
    def _latents(self, voice: Array, prompts: list[list[int]], tokens: list[Array]) -> list[Array]:
        hidden = self._model.transform(self._embed(voice, prompts, tokens))
        each = zip(self._model.latents(hidden).float().cpu().numpy(), prompts, tokens, strict=True)
        return [latents[len(prompt) - 1 :][: len(audio)] for latents, prompt, audio in each]

    def _embed(self, voice: Array, prompts: list[list[int]], tokens: list[Array]) -> Tensor:
        """The first layer's input. Each sequence's last token was sampled, but never fed back."""
        fed = [np.concatenate([prompt, audio[:-1]]) for prompt, audio in zip(prompts, tokens, strict=True)]
        # Padding comes after each sequence, where causal attention cannot see it.
        padded = np.zeros((len(fed), max(map(len, fed))), np.int64)
        for row, each in zip(padded, fed, strict=True):
            row[: len(each)] = each
        ids = torch.from_numpy(padded).to(self._device)
        origins = torch.tensor([[len(prompt) - 1] for prompt in prompts], device=self._device)
        positions = torch.arange(ids.shape[1], device=self._device).expand_as(ids)
        prefix = torch.zeros(ids.shape[1], voice.shape[1], dtype=self._dtype, device=self._device)
        prefix[: len(voice)] = torch.tensor(voice)
        return self._model.embed(ids, positions, origins, prefix)
