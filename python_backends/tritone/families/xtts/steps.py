"""XTTS's steps in the speech pipeline."""

from collections.abc import AsyncGenerator

import numpy as np

from tritone.core import tensors
from tritone.core.tensors import Array, Tensors
from tritone.families.xtts import settings, voice
from tritone.families.xtts.checkpoint import Checkpoint
from tritone.families.xtts.frames import FASTEST, SAMPLES_PER_FRAME, SLOWEST, SMALLEST_CHUNK, Grid, Window
from tritone.families.xtts.splitter import Splitter
from tritone.families.xtts.voice import Voice
from tritone.families.xtts.windows import WindowClient
from tritone.serving.alignment import align
from tritone.serving.engine_rpc.client import EngineClient
from tritone.serving.engine_rpc.generation import Generation
from tritone.serving.engine_rpc.messages import Shared
from tritone.serving.playback import Playback
from tritone.serving.shared_cache import SharedCache
from tritone.serving.stage import Call
from tritone.serving.steps import SpeechSteps
from tritone.serving.timeline import Chunk
from tritone.serving.word_timer import HeadsClient, WordTimer
from tritone.serving.word_times import ATTENTION
from tritone.text.types import Segment
from tritone.voices.inputs import DEFAULT_VOICE, cache_key, references
from tritone.voices.store import Store

_CACHED_VOICES = 256


class Stages:
    def __init__(
        self,
        checkpoint: Checkpoint,
        text: Call,
        conditioning: Call,
        engine: EngineClient,
        vocoder: Call,
        latents: Call,
        long_cloning: Call | None = None,
        long_text: Call | None = None,
    ) -> None:
        """`long_cloning` and `long_text` keep `conditioning` and `text` free for quick calls."""
        self.config, self.tokenizer = checkpoint.config, checkpoint.tokenizer
        self.sample_rate = self.config.sample_rate
        self.splitter = Splitter(self.tokenizer, text, long_text or text, self.config.max_text_tokens)
        self.conditioning, self.engine = conditioning, engine
        self.vocoder, self.latents = WindowClient(vocoder), HeadsClient(latents)
        self._long_cloning = long_cloning or conditioning
        self.store, self.voices = Store(), SharedCache[tuple[Voice, Shared]](_CACHED_VOICES)

    async def voice(self, inputs: Tensors) -> tuple[Voice, Shared]:
        call = self._long_cloning if voice.may_take_long(inputs, self.config) else self.conditioning
        found = await call(inputs, Voice._fields)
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
        self._min_tokens = settings.sampling(inputs, stages.config).min_tokens
        self._grid = Grid(stages.config, tensors.real(inputs, "speed", 1.0, SLOWEST, FASTEST))
        self._voices: dict[str, tuple[Voice, Shared]] = {}  # by a segment's `voice`
        self._heads: Array | None = None  # for word times

    async def split(self, inputs: Tensors) -> list[Segment]:
        found = await self._stages.splitter.split(inputs)
        for segment in found:
            if segment.voice and segment.voice not in self._voices:
                self._voices[segment.voice] = await self._find({"voice": tensors.of_strings([segment.voice])})
        return found

    async def condition(self) -> None:
        if "reference_audio" in self.inputs:
            references(self.inputs)  # too much is refused before it is hashed and sent on
        self._voices[""] = await self._find(self.inputs)
        if self.word_timestamps:  # without heads, the pipeline estimates them
            spare_voice = {"gpt_cond_latent": self._voices[""][0].gpt_cond_latent}
            self._heads = await self._stages.latents.heads(spare_voice)

    async def _find(self, inputs: Tensors) -> tuple[Voice, Shared]:
        stages, name = self._stages, tensors.string(inputs, "voice")
        key = (
            cache_key(inputs, voice.INPUTS),
            name and stages.store.stamp(name),
        )  # any server may have changed it
        given = DEFAULT_VOICE | tensors.pick(inputs, voice.INPUTS)
        return await stages.voices.get(key, lambda: stages.voice(given))

    def least_seconds(self, segment: Segment) -> float:
        frames = self._min_tokens and self._grid_of(segment).frames(self._min_tokens)
        return frames * SAMPLES_PER_FRAME / self.sample_rate

    def shared_input(self, segment: Segment) -> Shared:
        return self._voices[segment.voice][1]

    def job(self, segments: list[Segment]) -> Tensors:
        job = tensors.pick(self.inputs, settings.INPUTS) | {
            "text_tokens": np.concatenate([segment.tokens for segment in segments]),
            "text_lengths": tensors.lengths_of(segment.tokens for segment in segments),
            "gpt_cond_latent": self._voices[segments[0].voice][0].gpt_cond_latent,
        }
        if self._heads is not None:
            job["attention_heads"] = self._heads
        return job | {"retry": np.array([False])} if self.live else job  # sent audio cannot be retried

    async def decode(self, generation: Generation, playback: Playback) -> AsyncGenerator[Chunk, None]:
        sent, vocoding = 0, self._stages.vocoder.latency  # `sent` is in frames
        grid = self._grid_of(playback.segment)
        timer = None if self._heads is None else self._word_timer(playback.segment, grid)
        while True:
            await generation.changed()
            if finished := generation.finished:
                stop = grid.frames(generation.tokens)
            else:
                stop = grid.stable_frames(generation.tokens)
                stop = min(stop, timer.settled_frames(generation.tokens)) if timer else stop
                ready = stop - sent
                if ready < SMALLEST_CHUNK or not playback.wants(ready * SAMPLES_PER_FRAME, vocoding.seconds):
                    continue
            chunk = Chunk(await self._vocode(generation, sent, stop, playback), ends_segment=finished)
            if timer:
                # The first text token is the start token.
                words = timer.take(align(generation.attention()) - 1, stop, finished)
                chunk = chunk._replace(words=words, word_alignment=ATTENTION)
            yield chunk
            if finished:
                return
            sent = stop

    def _word_timer(self, segment: Segment, grid: Grid) -> WordTimer:
        spelling = self._stages.tokenizer.spelling(segment.tokens)
        return WordTimer(segment, spelling, grid.frames_per_token, SAMPLES_PER_FRAME, self.sample_rate)

    async def _vocode(self, generation: Generation, start: int, stop: int, playback: Playback) -> Array:
        grid, (speaker, _) = self._grid_of(playback.segment), self._voices[playback.segment.voice]
        needed = grid.tokens_for(start, stop, generation.tokens)
        latents = generation.latents()[needed.start : needed.stop]
        window = Window(
            latents, needed.start, generation.tokens, start, stop, grid, speaker.speaker_embedding
        )
        return await self._stages.vocoder.render(window, playback.deadline)

    def _grid_of(self, segment: Segment) -> Grid:
        if segment.rate == 1:
            return self._grid
        # The vocoder gets the speed as a float32, and must find the same grid, so it has few digits.
        speed = round(self._grid.speed * segment.rate, 3)
        return Grid(self._stages.config, min(max(speed, SLOWEST), FASTEST))
