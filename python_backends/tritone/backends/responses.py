"""One speech's chunks as the tensors of its responses: samples, or a file in its `response_format`."""

import asyncio
import base64
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, cast, get_args

import numpy as np

from tritone.audio.encode_stream import G711, Encoder, Encoding, Kind, pieces
from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError, quoted
from tritone.core.tensors import Array, Tensors
from tritone.serving.speech_metrics import RequestTimer
from tritone.serving.steps import SpeechSteps
from tritone.serving.timeline import Chunk

Result = TypeVar("Result")

_KINDS = get_args(Kind)
_BASE64_STEP = 3 << 18  # whole groups of 3 bytes, and little enough that the GIL is soon free again
# More would only take the GIL from the event loop. None starts before a request needs it.
_THREADS = ThreadPoolExecutor(2, thread_name_prefix="encoding")


class Responses:
    """Gives `audio`, as the family made it."""

    ends_empty = False  # whether a stream's final response must hold no audio

    def __init__(self, steps: SpeechSteps, timer: RequestTimer) -> None:
        self._steps, self._timer = steps, timer

    async def of(self, chunk: Chunk) -> Tensors:
        """Chunks must come in order. Empty ones may follow the `last`."""
        self._timer.on_audio(len(chunk.audio) / self._steps.sample_rate)
        return self._steps.outputs(chunk)


class EncodedResponses(Responses):
    """Gives `audio_base64`. The responses' bytes, decoded and joined, are one file."""

    def __init__(self, steps: SpeechSteps, timer: RequestTimer, kind: Kind) -> None:
        super().__init__(steps, timer)
        self._encoding = Encoding(kind, None if kind in G711 else steps.sample_rate)
        self._encoder: Encoder | None = None

    async def of(self, chunk: Chunk) -> Tensors:
        cut = pieces(chunk.audio, self._steps.sample_rate, self._encoding)
        data = await in_thread(
            self._base64, [await in_thread(self._write, piece) for piece in cut], chunk.last
        )
        outputs = await super().of(chunk)
        del outputs["audio"]
        return outputs | {"audio_base64": data, "sample_rate": np.array([self._encoding.rate], np.int32)}

    def _write(self, samples: Array) -> bytes:
        if not self._encoder:
            self._encoder = Encoder(self._encoding, self._steps.sample_rate, whole=not self._steps.live)
        return self._encoder.write(samples)

    def _base64(self, parts: list[bytes], last: bool) -> Array:
        if last and self._encoder:
            parts.append(self._encoder.finish())
            self._encoder = None
        data = memoryview(b"".join(parts))
        steps = range(0, len(data), _BASE64_STEP)
        # Not an array of objects, whose `nbytes` would hide how much shared memory the response needs.
        return np.array([b"".join(base64.b64encode(data[at : at + _BASE64_STEP]) for at in steps)])


def for_request(steps: SpeechSteps, timer: RequestTimer, wanted: Collection[str]) -> Responses:
    """`wanted` are the outputs that the caller asked for."""
    if not (kind := tensors.string(steps.inputs, "response_format")):
        if "audio_base64" in wanted and "audio" not in wanted:
            raise InvalidArgumentError(f"audio_base64 needs response_format: {', '.join(_KINDS)}")
        return Responses(steps, timer)
    if kind not in _KINDS:
        raise InvalidArgumentError(f"response_format {quoted(kind)} is unknown; use {', '.join(_KINDS)}")
    if "audio" in wanted and "audio_base64" not in wanted:
        raise InvalidArgumentError("with response_format, ask for the output audio_base64 in place of audio")
    return EncodedResponses(steps, timer, cast(Kind, kind))


async def in_thread(work: Callable[..., Result], *arguments: object) -> Result:
    """Give it a few milliseconds of work at a time, so that requests take turns and can be cancelled."""
    return await asyncio.get_running_loop().run_in_executor(_THREADS, work, *arguments)
