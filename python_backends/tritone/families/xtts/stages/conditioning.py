"""xtts_conditioning: a voice from its name, from recordings, or as it was computed earlier."""

import cachetools
import torch

from tritone.backends.instance import Instance
from tritone.backends.model import BlockingModel
from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError
from tritone.core.tensors import Tensors
from tritone.families.xtts import voice
from tritone.families.xtts.catalogue import Catalogue
from tritone.families.xtts.kernels.cloner_gpu import GraphedCloner
from tritone.families.xtts.model.cloning import Cloner
from tritone.families.xtts.reference import RATE
from tritone.families.xtts.stages import open_checkpoint
from tritone.families.xtts.voice import Voice
from tritone.voices.store import Store

_CACHED_VOICES = 256


class ConditioningModel(BlockingModel):
    def load(self, instance: Instance) -> None:
        checkpoint = open_checkpoint(instance)
        self._config = checkpoint.config
        device, _ = instance.use_torch()
        self._cloner = (GraphedCloner if device.type == "cuda" else Cloner)(checkpoint, device)
        self._catalogue = Catalogue(checkpoint, Store())
        self._cloned = cachetools.LRUCache[bytes, Voice](_CACHED_VOICES)
        if isinstance(self._cloner, GraphedCloner):
            self._cloner.capture()
            for seconds in (3, 6, 30):  # loads the other kernels
                self._cloner.clone([torch.randn(seconds * RATE)], voice.cloning_options({}, self._config))

    def answer(self, inputs: Tensors) -> Tensors:
        outputs = {"checkpoint": tensors.of_strings([self._catalogue.fingerprint])}
        if tensors.flag(inputs, "describe"):
            return outputs | {"builtin_voices": tensors.of_strings(self._catalogue.builtin)}
        return outputs | self._voice(inputs)

    def _voice(self, inputs: Tensors) -> Tensors:
        options = voice.cloning_options(inputs, self._config)
        name = tensors.string(inputs, "voice")
        precomputed = not inputs.keys().isdisjoint(Voice._fields)
        if bool(name) + precomputed + ("reference_audio" in inputs) > 1:
            raise InvalidArgumentError(
                "give only one of voice, reference_audio, or gpt_cond_latent with speaker_embedding"
            )
        if precomputed:
            shapes = zip(Voice._fields, self._cloner.shapes, strict=True)
            return {field: tensors.activations(inputs, field, shape) for field, shape in shapes}
        if "reference_audio" not in inputs:
            return self._catalogue.find(name)._asdict()
        key = voice.cache_key(inputs)
        if key not in self._cloned:
            self._cloned[key] = self._cloner(voice.references(inputs), options)
        return self._cloned[key]._asdict()
