"""The tensors of the CosyVoice, Spark-TTS and F5-TTS runtimes, on any speech family's entry model.

`server/compat.py` writes the config.pbtxt that turns this on. Each tensor has a batch dimension of 1.
"""

import numpy as np
import soxr

from tritone.audio.encode_stream import pcm16, wav_header
from tritone.backends.instance import Instance
from tritone.backends.responses import Responses, in_thread
from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError
from tritone.core.tensors import Array, Tensors
from tritone.serving.speech_metrics import RequestTimer
from tritone.serving.steps import SpeechSteps
from tritone.serving.timeline import Chunk

_THEIRS = ("target_text", "reference_wav", "reference_wav_len", "reference_text")


class Contract:
    def __init__(self, instance: Instance) -> None:
        self._reference_rate = instance.number("compat_reference_rate", 16000)
        self._waveform_rate = instance.number("compat_waveform_rate", 24000)
        if not (overlap := instance.parameter("compat_overlap_samples", "0")).isdecimal():
            raise ValueError(f"the parameter compat_overlap_samples must be a whole number, not {overlap!r}")
        self._overlap = int(overlap)
        self._voice = tensors.of_strings([instance.parameter("compat_voice")])
        self._language = tensors.of_strings([instance.parameter("compat_language", "auto")])
        self._uses_transcript = instance.parameter("compat_transcript") == "true"

    def inputs(self, batched: Tensors) -> Tensors:
        """The family's own."""
        given = {name: array.reshape(-1) for name, array in batched.items()}
        own = {"text": given["target_text"], "language": self._language}
        if "reference_wav" in given:
            own["reference_audio"] = np.array([self._wav(given)], object)
            own |= tensors.pick(given, ["reference_text"] * self._uses_transcript)
        else:
            own["voice"] = self._voice
        return own | {name: given[name] for name in given if name not in _THEIRS}

    def responses(self, steps: SpeechSteps, timer: RequestTimer) -> Responses:
        return _Waveforms(steps, timer, self._waveform_rate, self._overlap if steps.live else 0)

    def error(self, error: InvalidArgumentError) -> InvalidArgumentError:
        """With the recording named as the caller knows it."""
        return type(error)(*(part.replace("reference_audio[0]", "reference_wav") for part in error.args))

    def _wav(self, given: Tensors) -> bytes:
        size = len(given["reference_wav"])
        if not size:
            raise InvalidArgumentError("reference_wav has no samples; leave it out for the default voice")
        length = tensors.integer(given, "reference_wav_len", size, 1, size)  # clients pad with zeros
        data = pcm16(tensors.activations(given, "reference_wav", (None,))[:length])
        return wav_header(self._reference_rate, len(data)) + data


class _Waveforms(Responses):
    """Gives `waveform`, at the rate that the client assumes.

    Spark-TTS's client cross-fades each chunk's start with the end of the one before. So a chunk begins by
    repeating `overlap` samples, and has at least as many new ones. The last is filled up with silence.
    """

    ends_empty = True  # these clients stop at the final response without reading it

    def __init__(self, steps: SpeechSteps, timer: RequestTimer, rate: int, overlap: int) -> None:
        super().__init__(steps, timer)
        self._resampler = (
            soxr.ResampleStream(steps.sample_rate, rate, 1) if rate != steps.sample_rate else None
        )
        self._overlap = overlap
        self._unsent = self._repeated = np.zeros(0, np.float32)

    async def of(self, chunk: Chunk) -> Tensors:
        await super().of(chunk)
        audio = chunk.audio
        if self._resampler:
            audio = await in_thread(self._resampler.resample_chunk, audio, chunk.last)
        if self._overlap:
            audio = self._overlapped(audio, chunk.last)
        return {"waveform": audio[None]}

    def _overlapped(self, audio: Array, last: bool) -> Array:
        self._unsent = new = np.concatenate([self._unsent, audio])
        if not len(new) or (len(new) < self._overlap and not last):
            return new[:0]
        sent = np.concatenate([self._repeated, np.pad(new, (0, max(0, self._overlap - len(new))))])
        self._unsent, self._repeated = new[:0], sent[-self._overlap :]
        return sent
