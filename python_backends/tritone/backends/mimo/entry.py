"""mimo and mimo_stream: the stages chained by BLS."""

from collections.abc import Callable

import numpy as np

from tritone import tensors
from tritone.backends.audience import Audience, Listener
from tritone.backends.instance import Instance
from tritone.backends.mimo import open_checkpoint, open_codec
from tritone.backends.model import Request
from tritone.backends.orchestrator import MAX_ENGINES, Orchestrator
from tritone.mimo import request as requests
from tritone.mimo import voicing
from tritone.mimo.fingerprint import fingerprint
from tritone.mimo.pipeline import Chunk, Exchange
from tritone.mimo.stages import Calls, Stages
from tritone.tensors import Tensors
from tritone.timeline import pack_times

_LOOKAHEAD = 8  # frames: two more steps, within the first run of five groups; docs/mimo.md has the gain


class EntryModel(Orchestrator):
    STEM = "mimo"

    def load(self, instance: Instance) -> None:
        super().load(instance)
        checkpoint, codec = open_checkpoint(instance), open_codec(instance)
        calls = Calls(
            encoder=self.callee("mimo_encoder", 32),
            submit=self.callee("mimo_llm", 4),
            poll=self.callee("mimo_llm", MAX_ENGINES),
            vocoder=self.callee("mimo_vocoder", voicing.LANES),
        )
        self._stages = Stages(checkpoint, codec.config, calls)
        self._full_lookahead = voicing.full_lookahead(codec.config)
        self._fingerprint = tensors.of_strings([fingerprint(checkpoint.folder, codec.folder)])
        self._sample_rate = np.array([codec.config.sampling_rate], np.int32)
        self._audience = Audience(self._metrics, codec.config.sampling_rate)

    def _read(self, request: Request, listener: Listener) -> requests.Request:
        asked = requests.read(request.inputs, self._stages.checkpoint.config, self._longest)
        if asked.speaks:
            listener.waits()
        return asked

    async def _run(
        self, asked: requests.Request, lookahead: int | None, emit: Callable[[Chunk], None]
    ) -> tuple[Chunk, Tensors]:
        """Emit all but the last chunk. Return that, and the outputs that go with it alone."""
        with Exchange(self._stages, asked, lookahead, emit) as exchange:
            last = await exchange.run()
        return last, {"truncated": np.array([exchange.truncated]), "checkpoint": self._fingerprint}

    def _outputs(self, asked: requests.Request, chunk: Chunk, listener: Listener) -> Tensors:
        if len(chunk.audio):
            listener.hears(len(chunk.audio))
        outputs = {"audio": chunk.audio, "sample_rate": self._sample_rate}
        if asked.task != "speak":
            outputs["reply_text"] = tensors.of_strings([chunk.text])
        return outputs | pack_times(chunk.ended) if chunk.ended else outputs


class WholeModel(EntryModel):
    async def answer(self, request: Request) -> Tensors:
        chunks: list[Chunk] = []
        samples = 0

        def keep(chunk: Chunk) -> None:
            nonlocal samples
            tensors.check_audio_length(samples := samples + len(chunk.audio))
            chunks.append(chunk)

        with self._admission, Listener(self._audience) as listener:
            asked = self._read(request, listener)
            last, ending = await self._run(asked, None, keep)
            keep(last)
            audio = np.concatenate([chunk.audio for chunk in chunks])
            ended = [segment for chunk in chunks for segment in chunk.ended]
            return self._outputs(asked, Chunk(audio, last.text, ended), listener) | ending


class StreamModel(EntryModel):
    def load(self, instance: Instance) -> None:
        super().load(instance)
        written = instance.parameter("lookahead", str(_LOOKAHEAD))
        if not written.isdecimal():
            raise ValueError(f"the parameter lookahead must be a whole number of frames, not {written!r}")
        self._lookahead = min(int(written), self._full_lookahead)

    async def answer(self, request: Request) -> Tensors:
        def send(chunk: Chunk) -> None:
            request.send(self._outputs(asked, chunk, listener))

        with self._admission, Listener(self._audience) as listener:
            lookahead = tensors.integer(request.inputs, "lookahead", self._lookahead, 0, self._full_lookahead)
            asked = self._read(request, listener)
            last, ending = await self._run(asked, lookahead, send)
            return self._outputs(asked, last, listener) | ending
