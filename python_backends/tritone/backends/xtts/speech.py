"""xtts and xtts_stream: the stages chained by BLS."""

from collections.abc import Callable

import numpy as np

from tritone import tensors
from tritone.backends.audience import Audience, Listener
from tritone.backends.instance import Instance
from tritone.backends.model import Request
from tritone.backends.orchestrator import MAX_ENGINES, Orchestrator
from tritone.backends.xtts import open_checkpoint
from tritone.tensors import Array, Tensors
from tritone.timeline import Timed, pack_times
from tritone.xtts.pipeline import Chunk, Utterance
from tritone.xtts.stages import VOCODER_LANES, Calls, Stages


class SpeechModel(Orchestrator):
    STEM = "xtts"

    def load(self, instance: Instance) -> None:
        super().load(instance)
        calls = Calls(
            text=self.callee("xtts_text", 4),
            conditioning=self.callee("xtts_conditioning", 8),
            submit=self.callee("xtts_gpt", 4),
            poll=self.callee("xtts_gpt", MAX_ENGINES),
            vocoder=self.callee("xtts_vocoder", VOCODER_LANES),
        )
        self._stages = Stages(open_checkpoint(instance), calls)
        self._sample_rate = np.array([self._stages.config.sample_rate], np.int32)
        self._audience = Audience(self._metrics, self._stages.config.sample_rate)

    async def _speak(self, request: Request, live: bool, emit: Callable[[Chunk], None]) -> Chunk:
        """Emit all but the last chunk, and return that."""
        tensors.string(request.inputs, "text", longest=self._longest)
        with Utterance(self._stages, request.inputs, live, emit) as utterance:
            segments = await self._stages.segments(request.inputs)
            await utterance.find_voice()
            utterance.add(segments)
            while True:
                ending = await utterance.finish_segment()
                if not utterance.unfinished:
                    return ending
                emit(ending)

    def _outputs(self, chunk: Chunk, listener: Listener) -> Tensors:
        listener.hears(len(chunk.audio))
        outputs = {"audio": chunk.audio, "sample_rate": self._sample_rate}
        return outputs | pack_times(chunk.ended) if chunk.ended else outputs


class WholeModel(SpeechModel):
    async def answer(self, request: Request) -> Tensors:
        audio: list[Array] = []
        ended: list[Timed] = []
        samples = 0

        def keep(chunk: Chunk) -> None:
            nonlocal samples
            tensors.check_audio_length(samples := samples + len(chunk.audio))
            audio.append(chunk.audio)
            ended.extend(chunk.ended)

        with self._admission, Listener(self._audience) as listener:
            listener.waits()
            keep(await self._speak(request, live=False, emit=keep))
            return self._outputs(Chunk(np.concatenate(audio), ended), listener)


class StreamModel(SpeechModel):
    async def answer(self, request: Request) -> Tensors:
        def send(chunk: Chunk) -> None:
            request.send(self._outputs(chunk, listener))

        with self._admission, Listener(self._audience) as listener:
            listener.waits()
            return self._outputs(await self._speak(request, live=True, emit=send), listener)
