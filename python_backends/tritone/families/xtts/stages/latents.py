"""xtts_latents: the hidden states behind given tokens, or the attention heads that follow the text."""

from functools import partial

import numpy as np

from tritone.backends import wire
from tritone.backends.device import DeviceModel
from tritone.backends.instance import Instance
from tritone.backends.model import Request
from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError
from tritone.core.tensors import Array, Tensors
from tritone.families.xtts import alignment_heads
from tritone.families.xtts.head_search import search_heads
from tritone.families.xtts.model.latents import BATCH, LatentExtractor
from tritone.families.xtts.prompts import Prompts
from tritone.families.xtts.stages import open_checkpoint

# On a smaller card, the 1.8 GiB of this second copy of the GPT are better spent on the engine's KV cache.
_LEAST_CARD_BYTES = 10 << 30


class LatentsModel(DeviceModel):
    def load(self, instance: Instance) -> None:
        instance.keeps_to_cpu = instance.usable_bytes < _LEAST_CARD_BYTES
        super().load(instance)
        checkpoint = open_checkpoint(instance)
        self._config = checkpoint.config
        self._prompts = Prompts(checkpoint)
        device, dtype = instance.use_torch()
        self._extract = LatentExtractor(checkpoint, device, dtype)
        engine = instance.sibling("xtts_gpt", "xtts")
        generate = partial(wire.call, engine, outputs=["tokens", "lengths"])
        self._checkpoint, self._search = (
            checkpoint,
            partial(search_heads, checkpoint, self._extract, generate),
        )
        self._heads = alignment_heads.named(instance.parameter("alignment_heads"), checkpoint) or None

    async def answer(self, request: Request) -> Tensors:
        if tensors.flag(request.inputs, "choose_heads"):
            if self._heads is None:
                await self.on_device(self._choose_heads, self._prompts.voice(request.inputs))
            return {"heads": np.array(self._heads, np.int32).reshape(-1, 2)}
        (voice, prompts, tokens), latents = self._read(request.inputs), list[Array]()
        for start in range(0, len(prompts), BATCH):  # other requests have their turns in between
            batch = slice(start, start + BATCH)
            latents += await self.on_device(self._extract, voice, prompts[batch], tokens[batch])
        return {"latents": np.concatenate(latents)}

    def _choose_heads(self, voice: Array) -> None:
        if self._heads is None:  # else a request ahead of this one has chosen them
            self._heads = alignment_heads.cached(self._checkpoint, partial(self._search, voice))

    def _read(self, inputs: Tensors) -> tuple[Array, list[list[int]], list[Array]]:
        config = self._config
        voice, prompts = self._prompts.read(inputs)
        tokens = tensors.token_sequences(
            inputs, "tokens", "lengths", config.max_audio_tokens, config.audio_vocab
        )
        if len(tokens) != len(prompts):
            raise InvalidArgumentError(
                f"there are {len(prompts)} texts but {len(tokens)} sequences of tokens"
            )
        return voice, prompts, tokens
