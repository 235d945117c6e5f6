"""Each of MiMo-Audio's stages called alone: milliseconds with one round trip, and its ceiling in a batch."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import perf
from mimo_workload import AUDIO_SAMPLING, FRAMES_PER_SECOND, RUN, TEXT_SAMPLING, frames
from parts import Figures, median_ms

from tritone.cli.bench.workload import synthetic_recording
from tritone.core.tensors import Array

_TURNS = 4  # of text and audio


@dataclass(frozen=True)
class Stages:
    server: Any  # NVIDIA's gRPC client
    prompt: Array
    batch: int

    def encoder(self) -> Figures:
        return {
            f"{seconds}_s_ms": self._ms(
                "mimo_encoder", audio_files=np.array([synthetic_recording(0, seconds)], object)
            )
            for seconds in (6, 30)
        }

    def llm(self) -> Figures:
        one, text, turn = (self._ms("mimo_llm", **self._llm_inputs(count)) for count in (1, RUN, 2 * RUN))
        rows = self.server.infer("mimo_llm", perf.as_inputs(**self._llm_inputs(2 * RUN))).as_numpy("tokens")
        batch_ms = self._ms("mimo_llm", **self._llm_inputs(2 * RUN * _TURNS, self.batch))
        seconds = self.batch * _TURNS * len(frames(rows)) / FRAMES_PER_SECOND
        return {
            "prompt_ms": one,
            "text_step_ms": (text - one) / (RUN - 1),
            "group_step_ms": (turn - text) / RUN,
            "batch_audio_seconds_per_second": 1000 * seconds / batch_ms,  # all in step, with their prompts
            "rhythm": "".join("a" if row[1] >= 0 else "t" for row in rows),
        }

    def vocoder(self) -> Figures:
        def ms(count: int, length: int, streamed: bool) -> float:
            inputs: dict[str, Array] = {
                "codes": np.random.default_rng(0).integers(0, 128, (count * length, 8), np.int32),
                "lengths": np.full(count, length, np.int32),
            }
            if streamed:
                inputs["streams"] = np.array([[id, 0, length, 0] for id in range(count)], np.int64)
            return self._ms("mimo_vocoder", **inputs)

        chunks, pieces = max(self.batch // 4, 1), max(self.batch // 16, 1)
        return {
            "first_group_ms": ms(1, 4, True),
            "10_s_ms": ms(1, 10 * FRAMES_PER_SECOND, False),
            "2_s_chunks_audio_seconds_per_second": 2000 * chunks / ms(chunks, 2 * FRAMES_PER_SECOND, True),
            "whole_audio_seconds_per_second": 10_000 * pieces / ms(pieces, 10 * FRAMES_PER_SECOND, False),
        }

    def _llm_inputs(self, positions: int, count: int = 1) -> dict[str, Any]:
        settings = TEXT_SAMPLING | {f"audio_{name}": value for name, value in AUDIO_SAMPLING.items()}
        return {
            "prompt": np.tile(self.prompt, (count, 1)),
            "prompt_lengths": np.full(count, len(self.prompt), np.int32),
            "min_tokens": positions,
            "max_tokens": positions,
        } | {name: np.array([x], np.int32 if "top_k" in name else np.float32) for name, x in settings.items()}

    def _ms(self, model: str, **inputs: Any) -> float:
        tensors = perf.as_inputs(**inputs)
        return median_ms(lambda: self.server.infer(model, tensors), 0.15)
