"""mimo_encoder: audio files to codes, batched across requests."""

import io
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import soundfile

from tritone.backends.device import DeviceModel
from tritone.backends.instance import Instance
from tritone.backends.model import Request
from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError, TooLargeError
from tritone.core.tensors import Array, Tensors
from tritone.families.mimo.codec.encoder import Encoder, Piece
from tritone.families.mimo.codec.mel import Mel
from tritone.families.mimo.codec.recordings import RecordingBatcher
from tritone.families.mimo.stages import open_codec
from tritone.serving.abandonment import OpenCalls

_CHANNELS = 8  # as many as the published language model uses
_MAX_FILES = 1024
_READERS = 4
_WARM_UP_SECONDS = (1, 2, 3, 5, 8, 12, 20, 30, 60, 120)


class EncoderModel(DeviceModel):
    GPU_DTYPE = "bfloat16"

    def load(self, instance: Instance) -> None:
        super().load(instance)
        checkpoint = open_codec(instance)
        self._quantizers = checkpoint.config.num_quantizers
        device, dtype = instance.use_torch()
        self._encoder, mel = Encoder(checkpoint, device, dtype), Mel(checkpoint.config)
        self._readers = ThreadPoolExecutor(_READERS, initializer=instance.use_torch)
        self._slow_reader = ThreadPoolExecutor(1, initializer=instance.use_torch)
        batch_seconds = instance.number("max_batch_seconds", 120 if device.type == "cuda" else 60)
        most_seconds = instance.number("max_audio_seconds", 4 * 3600)
        self._recordings = RecordingBatcher(
            mel, self._encode, self._readers, batch_seconds, most_seconds, self._slow_reader
        )
        self._calls = OpenCalls()
        if device.type == "cuda":
            self.thread.submit(self._warm_up, mel).result()

    async def answer(self, request: Request) -> Tensors:
        return await self._calls.answer(request.parameters, partial(self._codes, request.inputs))

    async def _codes(self, inputs: Tensors) -> Tensors:
        files = inputs["audio_files"]
        if not 1 <= len(files) <= _MAX_FILES:
            kind = TooLargeError if len(files) else InvalidArgumentError
            raise kind(f"audio_files must hold 1 to {_MAX_FILES:,} files, not {len(files):,}")
        channels = tensors.integer(inputs, "channels", min(_CHANNELS, self._quantizers), 1, self._quantizers)
        seconds = tensors.integer(inputs, "first_seconds", 0, 0, 2**31 - 1) or None
        named = {f"audio_files[{index}]": bytes(file) for index, file in enumerate(files)}
        codes = await self._recordings.encode(named, channels, seconds)
        return {"codes": np.concatenate(codes), "lengths": tensors.lengths_of(codes)}

    async def _encode(self, batch: list[Piece], due: float) -> list[Array]:
        return await self.on_device(self._encoder, batch)

    def _warm_up(self, mel: Mel) -> None:
        """Each size of matrix product may need a kernel that has not been loaded yet."""
        soundfile.write(file := io.BytesIO(), np.zeros(16_000), 16_000, format="WAV")
        [second] = mel.pieces(file.getvalue(), "silence")
        for seconds in _WARM_UP_SECONDS:
            self._encoder([Piece(second.repeat(seconds, 1), self._quantizers)])

    def close(self) -> None:
        for readers in (self._readers, self._slow_reader):
            readers.shutdown(cancel_futures=True)
        super().close()
