"""The entry models for a whole text. A speech family mixes each with its own `connect`."""

import contextlib
from abc import abstractmethod
from collections.abc import AsyncGenerator, Iterator

from tritone.backends.entry import EntryModel
from tritone.backends.instance import Instance
from tritone.backends.model import Request
from tritone.core import tensors
from tritone.core.liveness import PROBE
from tritone.core.tensors import Tensors
from tritone.serving import pipeline
from tritone.serving.metrics import Metrics
from tritone.serving.speech_metrics import RequestTimer, SpeechMetrics
from tritone.serving.steps import SpeechStages, SpeechSteps
from tritone.serving.timeline import Chunk, joined


class SpeechModel(EntryModel):
    @abstractmethod
    def connect(self, instance: Instance) -> SpeechStages: ...

    def load(self, instance: Instance) -> None:
        super().load(instance)
        self._stages, self._speech_metrics = self.connect(instance), SpeechMetrics(self.metrics)
        self._unreported = SpeechMetrics(Metrics())
        self._most_seconds = instance.number(
            "max_output_seconds", tensors.MAX_SAMPLES // self._stages.sample_rate
        )

    @contextlib.contextmanager
    def admitted(self, request: Request, live: bool) -> Iterator[tuple[SpeechSteps, RequestTimer]]:
        metrics = self._unreported if PROBE in request.parameters else self._speech_metrics
        with self.admission, RequestTimer(metrics) as timer:
            steps = self._stages.steps(request.inputs, live)
            steps.allowance.most_seconds = self._most_seconds
            yield steps, timer

    def speak(
        self, steps: SpeechSteps, timer: RequestTimer
    ) -> contextlib.aclosing[AsyncGenerator[Chunk, None]]:
        tensors.string(steps.inputs, "text", longest=self.max_characters)
        if steps.speaks:
            timer.on_text()
        return contextlib.aclosing(pipeline.speak(steps))


def response(chunk: Chunk, steps: SpeechSteps, timer: RequestTimer) -> Tensors:
    timer.on_audio(len(chunk.audio) / steps.sample_rate)
    return steps.outputs(chunk)


class WholeModel(SpeechModel):
    async def answer(self, request: Request) -> Tensors:
        with self.admitted(request, live=False) as (steps, timer):
            parts, samples = list[Chunk](), 0
            async with self.speak(steps, timer) as chunks:
                async for chunk in chunks:
                    tensors.check_audio_length(samples := samples + len(chunk.audio))
                    parts.append(chunk)
            return response(joined(parts), steps, timer)


class StreamModel(SpeechModel):
    async def answer(self, request: Request) -> Tensors:
        with self.admitted(request, live=True) as (steps, timer):
            async with self.speak(steps, timer) as chunks:
                while not (chunk := await anext(chunks)).last:
                    request.send(response(chunk, steps, timer))
            return response(chunk, steps, timer)
