"""Hidden-state extraction: the latents that given audio tokens would have been sampled from."""

import torch
from torch.nn.utils.rnn import pad_sequence

from tritone.core.tensors import Array
from tritone.families.xtts.checkpoint import Checkpoint
from tritone.families.xtts.model import gpt
from tritone.nn.layers import Layers

_BATCH = 16


class LatentExtractor:
    def __init__(self, checkpoint: Checkpoint, device: torch.device, dtype: torch.dtype) -> None:
        with torch.device("meta"):
            model, weights = gpt.build(checkpoint.files.ref, Layers())
        self._model = weights.fill(model).to(device, dtype)
        self._device, self._dtype = device, dtype

    def __call__(self, voice: Array, prompts: list[list[int]], tokens: list[Array]) -> list[Array]:
        return [
            latents
            for start in range(0, len(prompts), _BATCH)
            for latents in self._batch(voice, prompts[start : start + _BATCH], tokens[start : start + _BATCH])
        ]

    @torch.inference_mode()
    def _batch(self, voice: Array, prompts: list[list[int]], tokens: list[Array]) -> list[Array]:
        # Padding comes after each sequence, where causal attention cannot see it.
        sequences = [prompt + audio[:-1].tolist() for prompt, audio in zip(prompts, tokens, strict=True)]
        ids = pad_sequence([torch.tensor(ids) for ids in sequences], batch_first=True).to(self._device)
        origins = torch.tensor([[len(prompt) - 1] for prompt in prompts], device=self._device)
        positions = torch.arange(ids.shape[1], device=self._device).expand_as(ids)
        prefix = torch.zeros(ids.shape[1], voice.shape[1], dtype=self._dtype, device=self._device)
        prefix[: len(voice)] = torch.tensor(voice)
        hidden = self._model.transform(self._model.embed(ids, positions, origins, prefix))
        latents = self._model.latents(hidden).float().cpu().numpy()
        return [latents[row, len(prompts[row]) - 1 : len(ids)] for row, ids in enumerate(sequences)]
