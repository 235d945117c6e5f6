"""xtts_latents: hidden-state extraction for given tokens."""

import numpy as np

from tritone.backends.instance import Instance
from tritone.backends.model import BlockingModel
from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError
from tritone.core.tensors import Tensors
from tritone.families.xtts.model.latents import LatentExtractor
from tritone.families.xtts.prompts import Prompts
from tritone.families.xtts.stages import open_checkpoint


class LatentsModel(BlockingModel):
    def load(self, instance: Instance) -> None:
        checkpoint = open_checkpoint(instance)
        self._config = checkpoint.config
        self._prompts = Prompts(checkpoint)
        self._extract = LatentExtractor(checkpoint, *instance.use_torch())

    def answer(self, inputs: Tensors) -> Tensors:
        config = self._config
        voice, prompts = self._prompts.read(inputs)
        tokens = tensors.token_sequences(
            inputs, "tokens", "lengths", config.max_audio_tokens, config.audio_vocab
        )
        if len(tokens) != len(prompts):
            raise InvalidArgumentError(
                f"there are {len(prompts)} texts but {len(tokens)} sequences of tokens"
            )
        return {"latents": np.concatenate(self._extract(voice, prompts, tokens))}
