"""The family's four steps, and its entry models."""

import json
from pathlib import Path

import numpy as np

from tritone.backends import live, speech
from tritone.core import tensors
from tritone.core.errors import NotFoundError, quoted
from tritone.serving.steps import SpeechSteps
from tritone.serving.timeline import Chunk
from tritone.text.types import Segment, no_segments

SAMPLES_PER_TOKEN = 800


class Stages:
    sample_rate = 16000

    def __init__(self, voices, engine):
        self.voices, self.engine = voices, engine

    def steps(self, inputs, live):
        return Steps(self, inputs, live)


class Steps(SpeechSteps):
    def __init__(self, stages, inputs, live):
        super().__init__(stages, inputs, live)
        self._voices, self._octave = stages.voices, tensors.integer(inputs, "octave", 0, 0, 3)

    async def split(self, inputs):
        text = tensors.string(inputs, "text")
        if not (words := text.split()):
            raise no_segments(text)
        return [Segment(word, word) for word in words]

    async def condition(self):
        name = tensors.string(self.inputs, "voice") or "low"
        if name not in self._voices:
            raise NotFoundError(f"voice {quoted(name)} does not exist")
        self._frequency = self._voices[name] * 2**self._octave

    def job(self, segments):
        letters = np.array([len(segments[0].reading)], np.int32)
        return {"letters": letters} | tensors.pick(self.inputs, ["max_tokens", "seed"])

    async def decode(self, generation, playback):
        sent, ends = 0, False
        while not ends:
            await generation.changed()
            ready, ends = generation.tokens * SAMPLES_PER_TOKEN, generation.finished
            if ends or playback.wants(ready - sent):
                seconds = np.arange(sent, ready) / self.sample_rate
                yield Chunk(np.float32(np.sin(2 * np.pi * self._frequency * seconds) / 2), ends_segment=ends)
                sent = ready


class ToyModel(speech.SpeechModel):
    STEM = "toy_tts"

    def connect(self, instance):
        return Stages(
            json.loads(Path(instance.checkpoint("toy_model")).read_bytes()), self.engine("toy_tts_lm")
        )


class WholeModel(ToyModel, speech.WholeModel):
    pass


class StreamModel(ToyModel, speech.StreamModel):
    pass


class LiveModel(ToyModel, live.LiveModel):
    pass
