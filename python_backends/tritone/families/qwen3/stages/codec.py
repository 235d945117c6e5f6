"""qwen3_codec: codes to samples, whole or streamed, batched across requests."""

import asyncio
from collections.abc import Iterator

import numpy as np

from tritone.backends.device import DeviceModel, deadline, deadlines
from tritone.backends.instance import Instance
from tritone.backends.model import Request
from tritone.core import tensors
from tritone.core.tensors import Array, Tensors
from tritone.families.qwen3.checkpoint.codec_config import read_codec_config
from tritone.families.qwen3.codec import spans
from tritone.families.qwen3.codec.decoder import Decoder
from tritone.families.qwen3.codec.renderer import Renderer
from tritone.families.qwen3.codec.spans import Span
from tritone.families.qwen3.stages import open_checkpoint
from tritone.serving.batching import Batcher
from tritone.serving.gathering import Gathering
from tritone.serving.vocoder import check_finite

# The GPU switches from the talker to each pass and back, however little the pass holds.
_PASS_INTERVAL_SECONDS = 0.015
_URGENT_SECONDS = 0.15
_GPU_BYTES_PER_SLOT = 40_000_000  # of the card's memory; a slot takes 2.6 MB


class CodecModel(DeviceModel):
    GPU_DTYPE = "bfloat16"
    THREADS = 2

    def load(self, instance: Instance) -> None:
        super().load(instance)
        folder = open_checkpoint(instance).folder
        self._config = read_codec_config(folder)
        device, dtype = instance.use_torch()
        self._on_cpu = device.type == "cpu"
        capacity = instance.number("qwen3_codec_frames", 32 if self._on_cpu else 256)
        slots = instance.number("qwen3_codec_slots", _default_slots(instance.usable_bytes))
        self._renderer = Renderer(Decoder.load(folder, self._config), device, dtype, capacity, slots)
        self.thread.submit(self._warm_up).result()
        self._batcher = Batcher(self._render, self._renderer.batch_fraction, 1 if self._on_cpu else 2)
        self._gathering = Gathering(_PASS_INTERVAL_SECONDS, _URGENT_SECONDS)

        self._streams = self.metrics.gauge("vocoder_streams", "Streams whose state is cached")
        self._decoded = self.metrics.counter("vocoder_frames_total", "Frames decoded, rebuilt ones included")
        self._evicted = self.metrics.counter("vocoder_evictions_total", "States dropped to make room")
        self.background(self._expire(instance.number("qwen3_codec_idle_seconds", 30)))

    async def answer(self, request: Request) -> Tensors:
        inputs, audio = request.inputs, np.zeros(0, np.float32)
        if "codes" in inputs or "release" not in inputs:
            audio = await self._audio(request, spans.unpack(inputs, self._config))
        if "release" in inputs:
            await self.on_device(self._renderer.release, inputs["release"].tolist())
            self._report()
        if request.direct:  # an entry model checks each request's part, so that the others go on
            check_finite(audio)
        return {"audio": audio, "sample_rate": np.array([self._config.sample_rate], np.int32)}

    async def _audio(self, request: Request, wanted: list[Span]) -> Array:
        per_frame, capacity = self._config.samples_per_frame, self._renderer.capacity
        tensors.check_audio_length(sum(span.frames for span in wanted) * per_frame)
        if "due" in request.inputs:
            await self._gathering.wait(deadline(request))
        cut = [list(span.pieces(capacity)) if span.frames > capacity else [span] for span in wanted]
        seconds = (each.frames * per_frame / self._config.sample_rate for pieces in cut for each in pieces)
        dues = deadlines(request, seconds, self._on_cpu)
        return np.concatenate(await asyncio.gather(*(self._submit(pieces, dues) for pieces in cut)))

    def _submit(self, pieces: list[Span], dues: Iterator[float]) -> asyncio.Future[Array]:
        if len(pieces) == 1:
            return self._batcher.submit(pieces[0], next(dues))
        return asyncio.create_task(self._in_order([(piece, next(dues)) for piece in pieces]))

    async def _in_order(self, pieces: list[tuple[Span, float]]) -> Array:
        return np.concatenate([await self._batcher.submit(piece, due) for piece, due in pieces])

    async def _render(self, batch: list[Span], due: float) -> list[Array]:
        audio = await self.on_device(self._renderer, batch)
        self._report()
        return audio

    async def _expire(self, seconds: float) -> None:
        """Frees the states of callers that died."""
        while True:
            await asyncio.sleep(1)
            await self.on_device(self._renderer.expire, seconds)
            self._report()

    def _warm_up(self) -> None:
        """Loads the kernels that lie outside the graphs."""
        self._renderer([Span(np.zeros((2, self._config.codebooks), np.int32), start=1, reference=1)])

    def _report(self) -> None:
        self._streams.value, self._evicted.value = (
            len(self._renderer.cache.streams),
            self._renderer.cache.evicted,
        )
        self._decoded.value = self._renderer.passes.decoded


def _default_slots(gpu_bytes: int) -> int:
    return min(max(64, gpu_bytes // _GPU_BYTES_PER_SLOT), 2048)
