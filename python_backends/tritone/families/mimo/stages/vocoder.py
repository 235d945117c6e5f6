"""mimo_vocoder: codes to samples, whole or streamed, batched across requests."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np

from tritone.backends.device import DeviceModel, deadline, deadlines
from tritone.backends.instance import Instance
from tritone.backends.model import Request
from tritone.core import tensors
from tritone.core.tensors import Array, Tensors
from tritone.families.mimo.codec import spans
from tritone.families.mimo.codec.renderer import Renderer, default_cache_frames
from tritone.families.mimo.codec.spans import Span
from tritone.families.mimo.stages import open_codec
from tritone.serving.batching import Batcher
from tritone.serving.gathering import Gathering
from tritone.serving.vocoder import check_finite

_Result = TypeVar("_Result")

# A pass takes milliseconds from the language model, however little it holds.
_PASS_INTERVAL_SECONDS = 0.04
_URGENT_SECONDS = 0.12


class VocoderModel(DeviceModel):
    GPU_DTYPE = "bfloat16"

    def load(self, instance: Instance) -> None:
        super().load(instance)
        checkpoint = open_codec(instance)
        self._config = checkpoint.config
        device, dtype = instance.use_torch()
        self._on_cpu = device.type == "cpu"
        frames = instance.number("mimo_cache_frames", default_cache_frames(self._config, device, dtype))
        idle_seconds = instance.number("mimo_cache_seconds", 10)
        self._renderer = Renderer(checkpoint, device, dtype, frames)
        self.thread.submit(self._renderer.warm_up).result()
        self._batcher = Batcher(self._render, self._renderer.batch_fraction, max_in_flight=1)
        self._gathering = Gathering(_PASS_INTERVAL_SECONDS, _URGENT_SECONDS)

        metrics = self.metrics
        self._streams = metrics.gauge("vocoder_streams", "Streams whose state is cached")
        self._cached = metrics.gauge("vocoder_cached_frames", "Room in use in the streams' cache, in frames")
        self._decoded = metrics.counter("vocoder_frames_total", "Frames decoded, rebuilt ones included")
        self._evicted = metrics.counter("vocoder_evictions_total", "States dropped to make room")
        self.background(self._expire(idle_seconds))

    async def answer(self, request: Request) -> Tensors:
        inputs, audio = request.inputs, [np.zeros(0, np.float32)]
        if "codes" in inputs or "release" not in inputs:
            wanted = spans.unpack(inputs, self._config)
            tensors.check_audio_length(sum(span.samples(self._config) for span in wanted))
            if "due" in inputs:
                await self._gathering.wait(deadline(request))
            dues = deadlines(
                request,
                (span.samples(self._config) / self._config.sampling_rate for span in wanted),
                self._on_cpu,
            )
            audio += await asyncio.gather(*map(self._batcher.submit, wanted, dues))
        if "release" in inputs:
            await self._on_cache(partial(self._renderer.streams.release, inputs["release"].tolist()))
        joined = np.concatenate(audio)
        if request.direct:  # an entry model checks each request's part, so that the others go on
            check_finite(joined)
        return {"audio": joined, "sample_rate": np.array([self._config.sampling_rate], np.int32)}

    async def _render(self, batch: list[Span], due: float) -> list[Array]:
        return await self._on_cache(partial(self._renderer, batch))

    async def _expire(self, seconds: float) -> None:
        while True:
            await asyncio.sleep(1)
            await self._on_cache(partial(self._renderer.streams.expire, seconds))

    async def _on_cache(self, work: Callable[[], _Result]) -> _Result:
        """Run `work` on the one thread that may change the cache, and update the metrics."""
        try:
            return await self.on_device(work)
        finally:
            streams = self._renderer.streams
            self._streams.value, self._cached.value = len(streams), streams.frames
            self._decoded.value, self._evicted.value = self._renderer.decoded, streams.evicted
