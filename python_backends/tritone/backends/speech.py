"""The entry models for a whole text. A speech family mixes each with its own `connect`."""

import contextlib
from abc import abstractmethod
from collections.abc import AsyncGenerator, Iterator

from tritone.backends.compat import Contract
from tritone.backends.entry import EntryModel
from tritone.backends.instance import Instance
from tritone.backends.model import Request
from tritone.backends.responses import Responses, for_request
from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError
from tritone.core.liveness import PROBE
from tritone.core.tensors import Tensors
from tritone.serving import allowance, pipeline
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
        longest = allowance.default_seconds(self.max_characters, self._stages.sample_rate)
        self._most_seconds = instance.number("max_output_seconds", longest)
        self._contract = Contract(instance) if instance.compat_for else None

    def read(self, request: Request) -> None:
        super().read(request)
        if self._contract:
            request.inputs = self._contract.inputs(request.inputs)

    def responses(self, request: Request, steps: SpeechSteps, timer: RequestTimer) -> Responses:
        if self._contract:
            return self._contract.responses(steps, timer)
        return for_request(steps, timer, request.wanted)

    @contextlib.contextmanager
    def admitted(self, request: Request, live: bool) -> Iterator[tuple[SpeechSteps, RequestTimer]]:
        metrics = self._unreported if PROBE in request.parameters else self._speech_metrics
        with self.admission, RequestTimer(metrics) as timer:
            try:
                steps = self._stages.steps(request.inputs, live)
                steps.allowance.most_seconds = self._most_seconds
                yield steps, timer
            except InvalidArgumentError as error:
                if self._contract:
                    raise self._contract.error(error) from None
                raise

    def speak(
        self, steps: SpeechSteps, timer: RequestTimer
    ) -> contextlib.aclosing[AsyncGenerator[Chunk, None]]:
        tensors.string(steps.inputs, "text", longest=self.max_characters)
        if steps.speaks:
            timer.on_text()
        return contextlib.aclosing(pipeline.speak(steps))


class WholeModel(SpeechModel):
    async def answer(self, request: Request) -> Tensors:
        with self.admitted(request, live=False) as (steps, timer):
            responses = self.responses(request, steps, timer)
            parts, samples = list[Chunk](), 0
            async with self.speak(steps, timer) as chunks:
                async for chunk in chunks:
                    tensors.check_audio_length(samples := samples + len(chunk.audio))
                    parts.append(chunk)
            return await responses.of(joined(parts))


class StreamModel(SpeechModel):
    async def answer(self, request: Request) -> Tensors:
        with self.admitted(request, live=True) as (steps, timer):
            responses = self.responses(request, steps, timer)
            async with self.speak(steps, timer) as chunks:
                while not (chunk := await anext(chunks)).last:
                    request.send(await responses.of(chunk))
            if not responses.ends_empty:
                return await responses.of(chunk)
            request.send(await responses.of(chunk))
            return {}
