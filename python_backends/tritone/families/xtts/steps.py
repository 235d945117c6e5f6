"""XTTS's steps in the speech pipeline."""

from collections.abc import AsyncGenerator

import numpy as np

from tritone.core import tensors
from tritone.core.tensors import Array, Tensors
from tritone.families.xtts import segments, settings, voice
from tritone.families.xtts.checkpoint import Checkpoint
from tritone.families.xtts.frames import FASTEST, SAMPLES_PER_FRAME, SLOWEST, SMALLEST_CHUNK, Grid, Window
from tritone.families.xtts.voice import Voice
from tritone.families.xtts.windows import WindowClient
from tritone.serving.engine_rpc.client import EngineClient
from tritone.serving.engine_rpc.generation import Generation
from tritone.serving.engine_rpc.messages import Shared
from tritone.serving.playback import Playback
from tritone.serving.segmenter import SHORT_TEXT
from tritone.serving.shared_cache import SharedCache
from tritone.serving.stage import Call
from tritone.serving.steps import SpeechSteps
from tritone.serving.timeline import Chunk
from tritone.text.types import Segment
from tritone.voices.store import Store

_CACHED_VOICES = 256


class Stages:
    def __init__(
        self, checkpoint: Checkpoint, text: Call, conditioning: Call, engine: EngineClient, vocoder: Call
    ) -> None:
        self.config, self.tokenizer = checkpoint.config, checkpoint.tokenizer
        self.sample_rate = self.config.sample_rate
        self.text, self.conditioning, self.engine = text, conditioning, engine
        self.vocoder = WindowClient(vocoder)
        self.store, self.voices = Store(), SharedCache[tuple[Voice, Shared]](_CACHED_VOICES)

    async def voice(self, inputs: Tensors) -> tuple[Voice, Shared]:
        found = await self.conditioning(inputs, Voice._fields)
        copies = {name: found[name].copy() for name in found}  # a cache would hold Triton's shared memory
        return Voice(**copies), Shared.of(found, "gpt_cond_latent")

    def steps(self, inputs: Tensors, live: bool) -> "Steps":
        return Steps(self, inputs, live)


class Steps(SpeechSteps):
    segments_ahead = segments_per_job = 128
    decodes_ahead = True

    def __init__(self, stages: Stages, inputs: Tensors, live: bool) -> None:
        super().__init__(stages, inputs, live)
        self._stages, self.languages = stages, stages.tokenizer.languages
        settings.sampling(inputs, stages.config)
        self._grid = Grid(stages.config, tensors.real(inputs, "speed", 1.0, SLOWEST, FASTEST))

    async def split(self, inputs: Tensors) -> list[Segment]:
        """A short English text is quicker to split here than to send. Others load large libraries."""
        stages, given = self._stages, tensors.pick(inputs, segments.INPUTS)
        english = "language" not in given or given["language"][0] == b"en"
        if english and sum(len(tensor[0]) for tensor in given.values()) <= SHORT_TEXT:
            return segments.read(given, stages.tokenizer)
        return segments.unpack(await stages.text(given, segments.OUTPUTS), stages.config.max_text_tokens)

    async def condition(self) -> None:
        stages, inputs = self._stages, self.inputs
        if "reference_audio" in inputs:
            voice.references(inputs)  # too much is refused before it is hashed and sent on
        name = tensors.string(inputs, "voice")
        key = voice.cache_key(inputs), name and stages.store.stamp(name)  # any server may have changed it
        # BLS sends no request that has no tensors, and an empty name means the default voice.
        given = {"voice": np.array([b""], object)} | tensors.pick(inputs, voice.INPUTS)
        self._voice, self.shared = await stages.voices.get(key, lambda: stages.voice(given))

    def job(self, segments: list[Segment]) -> Tensors:
        job = tensors.pick(self.inputs, settings.INPUTS) | {
            "text_tokens": np.concatenate([segment.tokens for segment in segments]),
            "text_lengths": tensors.lengths_of(segment.tokens for segment in segments),
            "gpt_cond_latent": self._voice.gpt_cond_latent,
        }
        return job | {"retry": np.array([False])} if self.live else job  # sent audio cannot be retried

    async def decode(self, generation: Generation, playback: Playback) -> AsyncGenerator[Chunk, None]:
        sent, vocoding = 0, self._stages.vocoder.latency  # `sent` is in frames
        while True:
            await generation.changed()
            if generation.finished:
                break
            ready = self._grid.stable_frames(generation.tokens) - sent
            if ready >= SMALLEST_CHUNK and playback.wants(ready * SAMPLES_PER_FRAME, vocoding.seconds):
                yield Chunk(await self._vocode(generation, sent, sent + ready, playback))
                sent += ready
        end = self._grid.frames(generation.tokens)
        yield Chunk(await self._vocode(generation, sent, end, playback), ends_segment=True)

    async def _vocode(self, generation: Generation, start: int, stop: int, playback: Playback) -> Array:
        needed = self._grid.tokens_for(start, stop, generation.tokens)
        latents, speaker = generation.latents()[needed.start : needed.stop], self._voice.speaker_embedding
        window = Window(latents, needed.start, generation.tokens, start, stop, self._grid, speaker)
        return await self._stages.vocoder.render(window, playback.deadline)
