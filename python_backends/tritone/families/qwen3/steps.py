"""Qwen3-TTS's steps in the speech pipeline."""

from collections.abc import AsyncGenerator

import numpy as np

from tritone.core import tensors
from tritone.core.tensors import Tensors
from tritone.families.qwen3 import segments, settings, voice
from tritone.families.qwen3.checkpoint import Checkpoint
from tritone.families.qwen3.checkpoint.codec_config import CodecConfig
from tritone.families.qwen3.checkpoint.config import BASE
from tritone.families.qwen3.codec_client import CodecClient
from tritone.families.qwen3.prompts import CLONING, Prompts
from tritone.families.qwen3.voice_client import VoiceClient
from tritone.serving.engine_rpc.client import EngineClient
from tritone.serving.engine_rpc.generation import Generation
from tritone.serving.playback import Playback
from tritone.serving.segmenter import SHORT_TEXT
from tritone.serving.steps import SpeechSteps
from tritone.serving.text_work import in_turns
from tritone.serving.timeline import Chunk
from tritone.text.types import Segment


class Stages:
    def __init__(
        self,
        checkpoint: Checkpoint,
        codec_config: CodecConfig,
        voices: VoiceClient,
        engine: EngineClient,
        codec: CodecClient,
    ) -> None:
        self.config, self.prompts = checkpoint.config, Prompts(checkpoint)
        self.sample_rate, self.samples_per_frame = codec_config.sample_rate, codec_config.samples_per_frame
        self.engine, self.codec, self._voices = engine, codec, voices

    async def voice(self, inputs: Tensors) -> Tensors:
        """The voice that a request describes, as the talker's inputs."""
        config, name = self.config, tensors.string(inputs, "voice")
        settings.refuse_cloning([each for each in ("reference_audio", *CLONING) if each in inputs], config)
        if config.kind != BASE or name.lower() in config.speakers:
            return {"voice": tensors.of_strings([settings.preset(name, config)])}
        return (await self._voices.find(inputs)).tensors() if voice.is_given(inputs) else {}

    def steps(self, inputs: Tensors, live: bool) -> "Steps":
        return Steps(self, inputs, live)


class Steps(SpeechSteps):
    segments_ahead = 64
    decodes_ahead = True
    languages = tuple(settings.LANGUAGES)

    def __init__(self, stages: Stages, inputs: Tensors, live: bool) -> None:
        super().__init__(stages, inputs, live)
        self._stages, self._settings = stages, tensors.pick(inputs, settings.INPUTS)
        settings.sampling(inputs, stages.config)
        stages.prompts.instruction(inputs)
        self._least_seconds = settings.least_seconds(inputs)
        if "language" in inputs:  # the rules that cut a text in pieces know a language only by its code
            code = settings.language_code(tensors.string(inputs, "language"), stages.config)
            self.inputs = inputs | {"language": tensors.of_strings([code])}
        if live:
            self._settings["retry"] = np.array([False])  # sent audio cannot be retried
        self._voices: dict[str, Tensors] = {}  # by a segment's `voice`

    async def split(self, inputs: Tensors) -> list[Segment]:
        given = tensors.pick(inputs, segments.INPUTS)
        steps = segments.in_steps(given, self._stages.config, self._stages.prompts)
        if sum(len(tensor[0]) for tensor in given.values()) <= SHORT_TEXT:
            found = [segment for step in steps for segment in step]
        else:
            found = await in_turns(steps)
        for name in {segment.voice for segment in found} - {"", *self._voices}:
            self._voices[name] = await self._stages.voice({"voice": tensors.of_strings([name])})
        return found

    async def condition(self) -> None:
        self._voices[""] = await self._stages.voice(self.inputs)

    def least_seconds(self, segment: Segment) -> float:
        return self._least_seconds

    def job(self, segments: list[Segment]) -> Tensors:
        [segment] = segments
        job = self._settings | self._voices[segment.voice] | {"text_tokens": segment.tokens}
        return job | {"language": tensors.of_strings([segment.language])} if segment.language else job

    async def decode(self, generation: Generation, playback: Playback) -> AsyncGenerator[Chunk, None]:
        codec, sent, finished = self._stages.codec, 0, False  # `sent` is in frames
        with codec.stream(generation.inputs.get("reference_codes")) as stream:
            while not finished:
                await generation.changed()
                finished, ready = generation.finished, generation.tokens - sent
                if finished or playback.wants(ready * self._stages.samples_per_frame, codec.latency.seconds):
                    frames, sent = generation.ids()[sent:], generation.tokens
                    audio = await stream.feed(frames, finished, playback.deadline)
                    if not finished:
                        yield Chunk(audio)
        yield Chunk(audio, ends_segment=True)
