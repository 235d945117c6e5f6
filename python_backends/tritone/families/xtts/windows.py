"""Vocoder windows as the tensors of `xtts_vocoder`, both ways."""

import numpy as np

from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError
from tritone.core.tensors import Tensors
from tritone.families.xtts.checkpoint.config import Config
from tritone.families.xtts.frames import FASTEST, MARGIN, SAMPLES_PER_FRAME, SLOWEST, Grid, Window
from tritone.serving import halves
from tritone.serving.vocoder import VocoderClient

_FRAMES_PER_CALL = 4096


class WindowClient(VocoderClient[Window]):
    def share(self, work: Window) -> float:
        return (work.frames + 3 * MARGIN) / _FRAMES_PER_CALL

    def samples(self, work: Window) -> int:
        return work.frames * SAMPLES_PER_FRAME

    def pack(self, batch: list[Window]) -> Tensors:
        return {
            "latents": halves.pack([window.latents for window in batch]),
            "lengths": tensors.lengths_of(window.latents for window in batch),
            "speaker_embedding": np.concatenate([window.speaker for window in batch]),
            "speed": np.array([window.grid.speed for window in batch], np.float32),
            "windows": np.array([(w.first_token, w.tokens, w.start, w.stop) for w in batch], np.int32),
        }


def unpack(inputs: Tensors, config: Config, speaker_width: int) -> list[Window]:
    inputs = inputs | {"latents": halves.unpack(tensors.required(inputs, "latents"))}
    tensors.activations(inputs, "latents", (None, config.width))
    segments = tensors.sequences(inputs, "latents", "lengths", config.max_audio_tokens)
    count = len(segments)
    speakers = tensors.activations(inputs, "speaker_embedding", (None,))
    if len(speakers) not in (speaker_width, count * speaker_width):
        raise InvalidArgumentError(
            f"speaker_embedding needs {speaker_width} numbers, or that many a sequence"
        )
    speeds = tensors.reals(inputs, "speed", 1.0, SLOWEST, FASTEST)
    if len(speeds) not in (1, count):
        raise InvalidArgumentError("speed needs one number, or one a sequence")
    if "windows" in inputs and len(inputs["windows"]) != count:
        raise InvalidArgumentError("windows needs one row a sequence")

    windows = []
    for number, latents in enumerate(segments):
        grid = Grid(config, speeds[number % len(speeds)])
        first, tokens, start, stop = 0, len(latents), 0, grid.frames(len(latents))
        if "windows" in inputs:
            first, tokens, start, stop = inputs["windows"][number].tolist()
            if not (0 < tokens <= config.max_audio_tokens and 0 <= start < stop <= grid.frames(tokens)):
                raise InvalidArgumentError(f"windows[{number}] is not within its segment")
            needed = grid.tokens_for(start, stop, tokens)
            if not 0 <= first <= needed.start or first + len(latents) < needed.stop:
                raise InvalidArgumentError(
                    f"windows[{number}] needs the latents of tokens {needed.start} to {needed.stop - 1}"
                )
        speaker = speakers[number * speaker_width % len(speakers) :][:speaker_width]
        windows.append(Window(latents, first, tokens, start, stop, grid, speaker))
    return windows
