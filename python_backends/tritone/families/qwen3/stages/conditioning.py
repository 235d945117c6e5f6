"""qwen3_conditioning: a voice from the store, from recordings, or as it was computed earlier."""

import asyncio
import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from tritone.audio.budget import Budget, Heavy
from tritone.backends.device import DeviceModel
from tritone.backends.instance import Instance
from tritone.backends.model import Request
from tritone.core import tensors
from tritone.core.errors import BusyError, InvalidArgumentError
from tritone.core.tensors import Array, Tensors
from tritone.families.qwen3 import settings, voice
from tritone.families.qwen3.checkpoint.codec_config import read_codec_config
from tritone.families.qwen3.checkpoint.codec_weights import fingerprint
from tritone.families.qwen3.checkpoint.config import BASE
from tritone.families.qwen3.cloning import Cloner, read_recordings
from tritone.families.qwen3.codec.spans import check_codes
from tritone.families.qwen3.stages import open_checkpoint
from tritone.families.qwen3.voice import Voice
from tritone.serving.abandonment import OpenCalls
from tritone.serving.shared_cache import SharedCache
from tritone.voices.catalogue import StoredVoices
from tritone.voices.inputs import cache_key, inputs_of, references
from tritone.voices.store import Store

_CACHED_VOICES = 256
_LIGHT_SAMPLES = 10_000_000  # decoded; a request with more is read where it holds up no short one
_AT_ONCE = 8  # of each kind; each holds up to 6 MB of samples until the device is free


class ConditioningModel(DeviceModel):
    def load(self, instance: Instance) -> None:
        super().load(instance)
        checkpoint = open_checkpoint(instance)
        self._config, self._codec = checkpoint.config, read_codec_config(checkpoint.folder)
        self._stored = StoredVoices(Store(), fingerprint(checkpoint.folder))
        self._cloned, self._calls = SharedCache[Voice](_CACHED_VOICES), OpenCalls()
        self._readers = {heavy: ThreadPoolExecutor(1) for heavy in (False, True)}
        self._slots = {heavy: asyncio.Semaphore(_AT_ONCE) for heavy in (False, True)}
        self._cloning, self._queue_size = 0, instance.queue_size
        if self._config.kind == BASE:  # the others need no memory on the device
            device, _ = instance.use_torch()
            self._cloner = Cloner(checkpoint.folder, self._codec, device)
            if device.type == "cuda":  # loads the kernels
                self.thread.submit(
                    self._cloner.clone, np.zeros(6 * self._codec.sample_rate, "f"), "-"
                ).result()

    async def answer(self, request: Request) -> Tensors:
        return await self._calls.answer(request.parameters, partial(self._outputs, request.inputs))

    def close(self) -> None:
        for reader in self._readers.values():
            reader.shutdown(cancel_futures=True)
        self._stored.close()
        super().close()

    async def _outputs(self, inputs: Tensors) -> Tensors:
        outputs = {"checkpoint": tensors.of_strings([self._stored.fingerprint])}
        if tensors.flag(inputs, "describe"):
            clones = np.array([self._config.kind == BASE])
            return outputs | {"builtin_voices": tensors.of_strings(self._config.speakers), "clones": clones}
        config, name = self._config, tensors.string(inputs, "voice")
        settings.refuse_cloning(
            [each for each in ("reference_audio", *Voice._fields) if each in inputs], config
        )
        if config.kind != BASE or name.lower() in config.speakers or not voice.is_given(inputs):
            return outputs | {"preset": tensors.of_strings([settings.preset(name, config)])}
        return outputs | await self._voice(inputs)

    async def _voice(self, inputs: Tensors) -> Tensors:
        name, transcript = tensors.string(inputs, "voice"), voice.transcript(inputs)
        precomputed = "speaker_embedding" in inputs or "reference_codes" in inputs
        if bool(name) + precomputed + ("reference_audio" in inputs) > 1:
            raise InvalidArgumentError("give only one of voice, reference_audio or speaker_embedding")
        if "reference_audio" in inputs:
            return await self._from_recordings(inputs)
        if bool(transcript) != ("reference_codes" in inputs):
            raise InvalidArgumentError(
                "reference_text needs reference_audio or reference_codes, and those codes need their text"
            )
        if name:
            return await self._stored.arrays(
                name, lambda source: self._from_recordings(inputs_of(source, voice.INPUTS))
            )
        embedding = tensors.activations(inputs, "speaker_embedding", (self._config.talker.width,))
        return Voice(embedding, self._codes(inputs) if transcript else None, transcript).tensors()

    def _codes(self, inputs: Tensors) -> Array:
        most = voice.MAX_SECONDS * self._codec.sample_rate // self._codec.samples_per_frame
        if not 1 <= len(codes := inputs["reference_codes"]) <= most:
            raise InvalidArgumentError(f"reference_codes must have 1 to {most} frames, not {len(codes):,}")
        check_codes(codes, "reference_codes", self._codec)
        return codes

    async def _from_recordings(self, inputs: Tensors) -> Tensors:
        options = [tensors.flag(inputs, name) for name in voice.OPTIONS]
        clone = partial(self._admit, references(inputs), voice.transcript(inputs), options)
        return (await self._cloned.get(cache_key(inputs, voice.INPUTS), clone)).tensors()

    async def _admit(self, files: list[bytes], transcript: str, options: list[bool]) -> Voice:
        if self._cloning > self._queue_size:
            raise BusyError(f"{self._queue_size:,} voices are waiting to be cloned; try again soon")
        self._cloning += 1
        try:
            return await self._clone(files, transcript, options, heavy=False)
        except Heavy:
            return await self._clone(files, transcript, options, heavy=True)
        finally:
            self._cloning -= 1

    async def _clone(self, files: list[bytes], transcript: str, options: list[bool], heavy: bool) -> Voice:
        trim_silence, level_loudness = options
        async with self._slots[heavy]:
            with Budget() as budget:
                budget.expect(math.inf if heavy else _LIGHT_SAMPLES)
                read = partial(read_recordings, files, bool(transcript), trim_silence, level_loudness, budget)
                recording = await asyncio.wrap_future(self._readers[heavy].submit(read))
            return await self.on_device(self._cloner.clone, recording, transcript)
