"""xtts_latents: for given tokens, their hidden states, or their alignment with the text."""

import numpy as np

from tritone.backends import wire
from tritone.backends.device import DeviceModel
from tritone.backends.instance import Instance
from tritone.backends.model import Request
from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError
from tritone.core.tensors import Array, Tensors
from tritone.families.xtts import alignment_heads
from tritone.families.xtts.aligner import Aligner
from tritone.families.xtts.model.latents import BATCH, Generated, LatentExtractor
from tritone.families.xtts.prompts import Prompts
from tritone.families.xtts.stages import open_checkpoint


class LatentsModel(DeviceModel):
    def load(self, instance: Instance) -> None:
        super().load(instance)
        checkpoint = open_checkpoint(instance)
        self._config = checkpoint.config
        self._prompts = Prompts(checkpoint)
        device, dtype = instance.use_torch()
        self._extract = LatentExtractor(checkpoint, device, dtype)
        engine = instance.sibling("xtts_gpt", "xtts")
        self._align = Aligner(
            checkpoint,
            self._extract,
            generate=lambda job: wire.call(engine, job, ["tokens", "lengths"]),
            rows_per_pass=16_384 if device.type == "cuda" else 1024,
            heads=alignment_heads.named(instance.parameter("alignment_heads"), checkpoint) or None,
        )

    async def answer(self, request: Request) -> Tensors:
        if tensors.flag(request.inputs, "align"):
            return await self.on_device(self._alignment, request.inputs)
        (voice, prompts, tokens), latents = self._read(request.inputs), list[Array]()
        for start in range(0, len(prompts), BATCH):  # other requests have their turns in between
            batch = slice(start, start + BATCH)
            latents += await self.on_device(self._extract, voice, prompts[batch], tokens[batch])
        return {"latents": np.concatenate(latents)}

    def _alignment(self, inputs: Tensors) -> Tensors:
        """`gpt_cond_latent` can hold several voices end to end, so that one call serves many requests."""
        stacked = tensors.activations(inputs, "gpt_cond_latent", (None, self._config.width))
        chosen = inputs.get("voice_index", np.zeros(1, np.int32))
        count = int(chosen.max(initial=0)) + 1
        if chosen.min(initial=0) < 0 or not len(stacked) or len(stacked) % count:
            raise InvalidArgumentError("voice_index must count the voices in gpt_cond_latent, from 0")
        voices = stacked.reshape(count, -1, self._config.width)
        voice, prompts, tokens = self._read(inputs | {"gpt_cond_latent": voices[0]})
        if len(chosen) not in (1, len(prompts)):
            raise InvalidArgumentError("voice_index needs one number, or one a sequence")
        generated = list(map(Generated, np.resize(chosen, len(prompts)).tolist(), prompts, tokens))
        heads = self._align.heads(voice)
        paths = self._align(voices, generated, heads) if heads else [np.zeros(0, np.int32)]
        return {"alignment": np.concatenate(paths), "heads": np.array(heads, np.int32).reshape(-1, 2)}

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
