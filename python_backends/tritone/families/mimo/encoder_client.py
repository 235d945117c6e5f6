"""An entry model's client for mimo_encoder, with a cache of codes."""

import asyncio
import hashlib

import numpy as np

from tritone.core.errors import TritoneError
from tritone.core.tensors import Array
from tritone.families.mimo.request import Recording
from tritone.serving.shared_cache import SharedCache
from tritone.serving.stage import Call

_CACHED_BYTES = 32 << 20  # 11 hours of audio
_ENTRY_BYTES = 512
_LARGE_FILE = 1 << 20  # hashing it would hold up other requests


class EncoderClient:
    def __init__(self, call: Call, channels: int) -> None:
        self._call, self._channels = call, np.array([channels], np.int32)
        self._cache = SharedCache[Array](_CACHED_BYTES, lambda codes: codes.nbytes + _ENTRY_BYTES)

    async def codes(self, recording: Recording, seconds: int) -> Array:
        """The codes of a recording's first `seconds`."""
        file, large = recording.file, len(recording.file) > _LARGE_FILE
        digest = await asyncio.to_thread(hashlib.sha256, file) if large else hashlib.sha256(file)
        try:
            return await self._cache.get((digest.digest(), seconds), lambda: self._encode(file, seconds))
        except TritoneError as error:  # callers who share the call each have their own name for the file
            raise type(error)(str(error).replace("audio_files[0]", recording.name)) from None

    async def _encode(self, file: bytes, seconds: int) -> Array:
        inputs = {"audio_files": np.array([file], object), "first_seconds": np.array([seconds], np.int32)}
        outputs = await self._call(inputs | {"channels": self._channels}, ["codes"])
        return outputs["codes"].copy()  # out of Triton's shared memory
