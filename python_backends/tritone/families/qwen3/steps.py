"""Qwen3-TTS's steps in the speech pipeline."""

from collections.abc import AsyncGenerator

import numpy as np

from tritone.core import tensors
from tritone.core.tensors import Array, Tensors
from tritone.engine.types import FIRST_CHUNK_FRAMES
from tritone.families.qwen3 import segments, settings, voice
from tritone.families.qwen3.checkpoint import Checkpoint
from tritone.families.qwen3.checkpoint.codec_config import CodecConfig
from tritone.families.qwen3.checkpoint.config import BASE
from tritone.families.qwen3.codec_client import CodecClient
from tritone.families.qwen3.prompts import CLONING, Prompts
from tritone.families.qwen3.voice_client import VoiceClient
from tritone.serving.alignment import align
from tritone.serving.engine_rpc.client import EngineClient
from tritone.serving.engine_rpc.generation import Generation
from tritone.serving.playback import Playback
from tritone.serving.segmenter import SHORT_TEXT
from tritone.serving.stage import Call
from tritone.serving.steps import SpeechSteps
from tritone.serving.text_work import in_turns
from tritone.serving.timeline import Chunk
from tritone.serving.word_timer import HeadsClient, WordTimer
from tritone.serving.word_times import ATTENTION
from tritone.text.types import Segment


class Stages:
    def __init__(
        self,
        checkpoint: Checkpoint,
        codec_config: CodecConfig,
        voices: VoiceClient,
        engine: EngineClient,
        choose_heads: Call,
        codec: CodecClient,
    ) -> None:
        self.config, self.prompts = checkpoint.config, Prompts(checkpoint)
        self.sample_rate, self.samples_per_frame = codec_config.sample_rate, codec_config.samples_per_frame
        self.engine, self.codec, self._voices = engine, codec, voices
        self.tokenizer = checkpoint.tokenizer
        self._heads = {whole_text: HeadsClient(choose_heads) for whole_text in (False, True)}

    async def voice(self, inputs: Tensors) -> Tensors:
        """The voice that a request describes, as the talker's inputs."""
        config, name = self.config, tensors.string(inputs, "voice")
        settings.refuse_cloning([each for each in ("reference_audio", *CLONING) if each in inputs], config)
        if config.kind != BASE or name.lower() in config.speakers:
            return {"voice": tensors.of_strings([settings.preset(name, config)])}
        return (await self._voices.find(inputs)).tensors() if voice.is_given(inputs) else {}

    async def heads(self, inputs: Tensors) -> Array | None:
        """Those that follow the text in this request's prompts."""
        whole_text = settings.whole_text(inputs, self.config)
        return await self._heads[whole_text].heads({"non_streaming_mode": np.array([whole_text])})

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
        # Without heads, the pipeline estimates the words' times.
        if self.word_timestamps and (heads := await self._stages.heads(self.inputs)) is not None:
            self._settings["attention_heads"] = heads

    def least_seconds(self, segment: Segment) -> float:
        return self._least_seconds

    def job(self, segments: list[Segment]) -> Tensors:
        [segment] = segments
        job = self._settings | self._voices[segment.voice] | {"text_tokens": segment.tokens}
        return job | {"language": tensors.of_strings([segment.language])} if segment.language else job

    async def decode(self, generation: Generation, playback: Playback) -> AsyncGenerator[Chunk, None]:
        codec, frame = self._stages.codec, self._stages.samples_per_frame
        timer = self._word_timer(playback.segment) if "attention_heads" in generation.inputs else None
        sent = 0  # frames
        with codec.stream(generation.inputs.get("reference_codes")) as stream:
            while True:
                await generation.changed()
                finished, stop = generation.finished, generation.tokens
                if not finished:
                    stop = timer.settled_frames(stop) if timer else stop
                    ready = stop > sent and stop >= FIRST_CHUNK_FRAMES
                    if not (ready and playback.wants((stop - sent) * frame, codec.latency.seconds)):
                        continue
                audio = await stream.feed(generation.ids()[sent:stop], finished, playback.deadline)
                chunk, sent = Chunk(audio, ends_segment=finished), stop
                if timer:  # the attention starts one position before the text
                    words = timer.take(align(generation.attention()) - 1, stop, finished)
                    chunk = chunk._replace(words=words, word_alignment=ATTENTION)
                if finished:
                    break
                yield chunk
        yield chunk

    def _word_timer(self, segment: Segment) -> WordTimer:
        spelling = self._stages.tokenizer.spelling(segment.reading)
        return WordTimer(segment, spelling, 1, self._stages.samples_per_frame, self.sample_rate)
