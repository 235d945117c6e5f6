"""The stages as an orchestrator sees them."""

import asyncio
import hashlib
from dataclasses import dataclass

import cachetools
import numpy as np

from tritone.errors import TritoneError
from tritone.mimo.checkpoint import Checkpoint
from tritone.mimo.codec import config as codec
from tritone.mimo.prompts import Prompts
from tritone.mimo.request import Recording
from tritone.mimo.voicing import Voicing
from tritone.relay.session import Call, Session
from tritone.tensors import Array

_CACHED_BYTES = 32 << 20  # 11 hours of audio
_ENTRY_BYTES = 512
_LARGE_FILE = 1 << 20  # hashing it would hold up other requests

_Key = tuple[bytes, int]  # a file's digest, and the seconds of it that are encoded


@dataclass(frozen=True)
class Calls:
    encoder: Call
    submit: Call
    poll: Call
    vocoder: Call


class Stages:
    def __init__(self, checkpoint: Checkpoint, codec_config: codec.Config, calls: Calls) -> None:
        self.checkpoint, self.codec = checkpoint, codec_config
        self.prompts = Prompts(checkpoint)
        self.llm = Session(calls.submit, calls.poll, latents=False)
        self.voicing = Voicing(calls.vocoder, codec_config)
        self._encoder = calls.encoder
        self._codes = cachetools.LRUCache[_Key, Array](_CACHED_BYTES, lambda each: each.nbytes + _ENTRY_BYTES)
        self._encoding: dict[_Key, asyncio.Task[Array | TritoneError]] = {}

    def frames(self, seconds: float) -> int:
        return round(seconds * self.codec.sampling_rate / self.codec.samples_per_frame)

    async def codes(self, recording: Recording, seconds: int) -> Array:
        """Of its first `seconds`. Requests that arrive together with one new file share one call."""
        file = recording.file
        digest = await asyncio.to_thread(_digest, file) if len(file) > _LARGE_FILE else _digest(file)
        key = digest, seconds
        if key in self._codes:
            return self._codes[key]
        if key not in self._encoding:
            self._encoding[key] = asyncio.create_task(self._encode(key, file))
        result = await asyncio.shield(self._encoding[key])
        if isinstance(result, TritoneError):
            raise type(result)(str(result).replace("audio_files[0]", recording.name))
        return result

    async def _encode(self, key: _Key, file: bytes) -> Array | TritoneError:
        """An error is returned, since each caller has its own name for the file, or may have left."""
        inputs = {
            "audio_files": np.array([file], object),
            "channels": np.array([self.checkpoint.config.channels], np.int32),
            "first_seconds": np.array([key[1]], np.int32),
        }
        try:
            outputs = await self._encoder(inputs, ["codes"])
        except TritoneError as error:
            return error.with_traceback(None)
        finally:
            del self._encoding[key]
        codes = outputs["codes"].copy()  # out of Triton's shared memory
        if self._codes.getsizeof(codes) <= _CACHED_BYTES:
            self._codes[key] = codes
        return codes


def _digest(file: bytes) -> bytes:
    return hashlib.sha256(file).digest()
