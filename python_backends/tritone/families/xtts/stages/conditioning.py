"""xtts_conditioning: a voice from its name, from recordings, or as it was computed earlier."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch

from tritone.backends.device import DeviceModel
from tritone.backends.instance import Instance
from tritone.backends.model import Request
from tritone.core import tensors
from tritone.core.errors import BusyError, InvalidArgumentError
from tritone.core.tensors import Tensors
from tritone.families.xtts import voice
from tritone.families.xtts.catalogue import Catalogue
from tritone.families.xtts.cloning_queue import CloningQueue
from tritone.families.xtts.kernels.cloner_gpu import GraphedCloner
from tritone.families.xtts.model.cloning import Cloner
from tritone.families.xtts.reference import RATE
from tritone.families.xtts.stages import open_checkpoint
from tritone.families.xtts.voice import Voice
from tritone.serving.abandonment import OpenCalls
from tritone.serving.shared_cache import SharedCache
from tritone.voices.inputs import cache_key, references
from tritone.voices.store import Store

_CACHED_VOICES = 256


class ConditioningModel(DeviceModel):
    def load(self, instance: Instance) -> None:
        checkpoint = open_checkpoint(instance)
        self._config = checkpoint.config
        device, _ = instance.use_torch()
        self.THREADS = 1 if device.type == "cuda" else 2  # the graphs' buffers allow one, and a GPU is quick
        super().load(instance)
        self._cloner = (GraphedCloner if device.type == "cuda" else Cloner)(checkpoint, device)
        self._catalogue = Catalogue(checkpoint, Store())
        self._reader = ThreadPoolExecutor(1, initializer=instance.use_torch)
        self._queue = CloningQueue(self._cloner, self.thread, self._reader)
        self._cloned, self._calls = SharedCache[Voice](_CACHED_VOICES), OpenCalls()
        self._cloning, self._queue_size = 0, instance.queue_size
        if isinstance(self._cloner, GraphedCloner):
            self.thread.submit(self._warm_up, self._cloner).result()

    async def answer(self, request: Request) -> Tensors:
        return await self._calls.answer(request.parameters, partial(self._outputs, request.inputs))

    def close(self) -> None:
        self._reader.shutdown(cancel_futures=True)
        self._catalogue.close()
        super().close()

    def _warm_up(self, cloner: GraphedCloner) -> None:
        cloner.capture()
        for seconds in (3, 6, 30):  # loads the other kernels
            cloner.clone([torch.randn(seconds * RATE)], voice.cloning_options({}, self._config))

    async def _outputs(self, inputs: Tensors) -> Tensors:
        outputs = {"checkpoint": tensors.of_strings([self._catalogue.fingerprint])}
        if tensors.flag(inputs, "describe"):
            return outputs | {
                "builtin_voices": tensors.of_strings(self._catalogue.builtin),
                "default_max_ref_len": np.array(
                    [voice.cloning_options({}, self._config).max_ref_len], np.int32
                ),
            }
        return outputs | await self._voice(inputs)

    async def _voice(self, inputs: Tensors) -> Tensors:
        voice.cloning_options(inputs, self._config)  # checked even where they are not used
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
            return (await self._catalogue.find(name, self._from_recordings))._asdict()
        return (await self._from_recordings(inputs))._asdict()

    async def _from_recordings(self, inputs: Tensors) -> Voice:
        clone = partial(self._clone, references(inputs), voice.cloning_options(inputs, self._config))
        return await self._cloned.get(cache_key(inputs, voice.INPUTS), clone)

    async def _clone(self, files: list[bytes], options: voice.CloningOptions) -> Voice:
        if self._cloning > self._queue_size:
            raise BusyError(f"{self._queue_size:,} voices are waiting to be cloned; try again soon")
        self._cloning += 1
        try:
            return await self._queue.clone(files, options)
        finally:
            self._cloning -= 1
