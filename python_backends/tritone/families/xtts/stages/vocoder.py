"""xtts_vocoder: latents to samples, batched across requests."""

import asyncio

import numpy as np

from tritone.backends.device import DeviceModel, deadlines
from tritone.backends.instance import Instance
from tritone.backends.model import Request
from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError
from tritone.core.tensors import Array, Tensors
from tritone.families.xtts import windows
from tritone.families.xtts.frames import SAMPLES_PER_FRAME, Window
from tritone.families.xtts.renderer import Renderer
from tritone.families.xtts.stages import open_checkpoint
from tritone.serving.allowance import check_dictated
from tritone.serving.batching import Batcher
from tritone.serving.timeline import silence
from tritone.serving.vocoder import check_finite

_CHARACTERS_PER_SECOND = 15  # of speech, roughly


class VocoderModel(DeviceModel):
    THREADS = 2

    def load(self, instance: Instance) -> None:
        super().load(instance)
        checkpoint = open_checkpoint(instance)
        self._config = checkpoint.config
        device, dtype = instance.use_torch()
        self._on_cpu = device.type == "cpu"
        capacity = instance.number("max_frames", 4096 if device.type == "cuda" else 512)
        self._renderer = Renderer(checkpoint, device, dtype, capacity)
        passes = self.THREADS if device.type == "cuda" else 1
        self._batcher = Batcher(self._render, self._renderer.batch_fraction, passes)

    async def answer(self, request: Request) -> Tensors:
        wanted = windows.unpack(request.inputs, self._config, self._renderer.speaker_width)
        lengths = [window.frames * SAMPLES_PER_FRAME for window in wanted]
        pauses = self._pauses(request.inputs, len(wanted)) if "pauses" in request.inputs else []
        tensors.check_audio_length(sum(lengths) + sum(map(sum, pauses)))
        rate = self._config.sample_rate
        check_dictated(sum(map(sum, pauses)) / rate, _CHARACTERS_PER_SECOND * sum(lengths) // rate)
        pieces = [piece for window in wanted for piece in self._renderer.pieces(window)]
        dues = deadlines(request, (each.frames * SAMPLES_PER_FRAME / rate for each in pieces), self._on_cpu)
        audio = np.concatenate(await asyncio.gather(*map(self._batcher.submit, pieces, dues)))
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

    async def _render(self, batch: list[Window], due: float) -> list[Array]:
        return await self.on_device(self._renderer, batch)
