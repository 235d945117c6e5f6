"""xtts_vocoder: latents to samples, batched across requests."""

import asyncio

import numpy as np

from tritone.backends.device import DeviceModel, deadline, deadlines
from tritone.backends.instance import Instance
from tritone.backends.model import Request
from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError
from tritone.core.tensors import Array, Tensors
from tritone.families.xtts import windows
from tritone.families.xtts.frames import SAMPLES_PER_FRAME, Window
from tritone.families.xtts.kernels.vocoder_gpu import GAP
from tritone.families.xtts.renderer import Renderer
from tritone.families.xtts.stages import open_checkpoint
from tritone.serving.allowance import check_dictated
from tritone.serving.batching import Batcher
from tritone.serving.timeline import silence
from tritone.serving.vocoder import check_finite

_CHARACTERS_PER_SECOND = 15  # of speech, roughly
_PASSES = 2  # on a GPU: the host prepares one while the other runs
# A call this small and this urgent, such as a stream's first, does not wait for the GPU's larger passes.
_EXPRESS_FRAMES, _EXPRESS_SECONDS = 256, 0.05


class VocoderModel(DeviceModel):
    THREADS = _PASSES + 1  # the last is for the express passes

    def load(self, instance: Instance) -> None:
        super().load(instance)
        checkpoint = open_checkpoint(instance)
        self._config = checkpoint.config
        device, dtype = instance.use_torch()
        self._on_cpu = device.type == "cpu"
        capacity = instance.number("max_frames", 4096 if device.type == "cuda" else 512)
        self._renderer = Renderer(checkpoint, device, dtype, capacity)
        self._batcher = self._express = self._batcher_of(self._renderer, 1 if self._on_cpu else _PASSES)
        if not self._on_cpu and capacity > 2 * _EXPRESS_FRAMES:
            express = Renderer(checkpoint, device, dtype, _EXPRESS_FRAMES, express=True)
            self._express = self._batcher_of(express, 1)

    async def answer(self, request: Request) -> Tensors:
        wanted = windows.unpack(request.inputs, self._config, self._renderer.speaker_width)
        lengths = [window.frames * SAMPLES_PER_FRAME for window in wanted]
        pauses = self._pauses(request.inputs, len(wanted)) if "pauses" in request.inputs else []
        tensors.check_audio_length(sum(lengths) + sum(map(sum, pauses)))
        rate = self._config.sample_rate
        check_dictated(sum(map(sum, pauses)) / rate, _CHARACTERS_PER_SECOND * sum(lengths) // rate)
        pieces = [piece for window in wanted for piece in self._renderer.pieces(window)]
        dues = deadlines(request, (each.frames * SAMPLES_PER_FRAME / rate for each in pieces), self._on_cpu)
        audio = np.concatenate(
            await asyncio.gather(*map(self._batcher_for(request, pieces).submit, pieces, dues))
        )
        if request.direct:  # an entry model checks each request's part, so that the others go on
            check_finite(audio)
        outputs = self._spaced(audio, lengths, pauses) if pauses else {"audio": audio}
        return outputs | {"sample_rate": np.array([rate], np.int32)}

    def _pauses(self, inputs: Tensors, count: int) -> list[list[int]]:
        """The samples of silence before and after each sequence."""
        pauses = inputs["pauses"]
        if len(pauses) != count or not 0 <= pauses.min() <= pauses.max() <= tensors.MAX_SAMPLES:
            raise InvalidArgumentError("pauses needs one row a sequence, of seconds from 0 up")
        return [[silence(pause, self._config.sample_rate) for pause in row] for row in pauses.tolist()]

    def _spaced(self, speech: Array, lengths: list[int], pauses: list[list[int]]) -> Tensors:
        edges = np.cumsum(np.insert(pauses, 1, lengths, axis=1)).reshape(-1, 3)  # start, end, the pause's end
        audio = np.zeros(edges[-1, -1], speech.dtype)
        for (start, end, _), part in zip(edges, np.split(speech, np.cumsum(lengths)[:-1]), strict=True):
            audio[start:end] = part
        return {"audio": audio, "segment_times": edges[:, :2] / self._config.sample_rate}

    def _batcher_of(self, renderer: Renderer, passes: int) -> Batcher[Window, Array]:
        return Batcher(lambda batch, _due: self.on_device(renderer, batch), renderer.batch_fraction, passes)

    def _batcher_for(self, request: Request, pieces: list[Window]) -> Batcher[Window, Array]:
        urgent = deadline(request) < request.arrived + _EXPRESS_SECONDS
        small = sum(len(each.context()) + GAP for each in pieces) <= _EXPRESS_FRAMES
        return self._express if urgent and small else self._batcher
