"""MiMo-Audio through Triton, as callers see it."""

import contextlib
import random
import statistics
import time
from dataclasses import dataclass
from typing import Any

from mimo_workload import POSITIONS, POSITIONS_PER_CHARACTER, TEXTS, Figures, median_ms

from tritone.cli.bench import load, report
from tritone.cli.bench.workload import Workload, synthetic_recording
from tritone_client import Client

_FIRST_AUDIO_REQUESTS, _FIRST_AUDIO_SECONDS = 20, 5  # whichever comes first
_SETTLE_SECONDS = 0.04  # for a cancelled request to leave the engine
# Positions for 30 s of speech. The random model makes half of them groups, which cost more.
_TRANSCRIPT = 100


@dataclass(frozen=True)
class Served:
    url: str
    client: Client

    def first_audio(self, cloned: bool = False, **options: Any) -> Figures:
        """Each request is for a whole sentence, and is dropped once it could start to play."""
        workload = _workload("mimo_stream", cloned, **options)
        cold = self._stream(workload, report.FIRST_AUDIO_SECONDS)
        calls, end = list[load.Call](), time.monotonic() + _FIRST_AUDIO_SECONDS
        while len(calls) < _FIRST_AUDIO_REQUESTS and time.monotonic() < end:
            time.sleep(_SETTLE_SECONDS)
            calls.append(self._stream(workload, report.FIRST_AUDIO_SECONDS))
        spread = report.summarise(calls, 1, 0)["first_audio_ms"]
        return spread | {"requests": len(calls), "cold": 1000 * cold.chunks[-1][0]}

    def one_stream(self, **options: Any) -> Figures:
        workload = _workload("mimo_stream", min_tokens=POSITIONS, max_tokens=POSITIONS, **options)
        calls = [self._stream(workload) for _ in range(2)]
        figures = report.summarise(calls, 1, 0)
        return {name: figures[name] for name in ("times_real_time", "stalled", "requests")} | _lengths(calls)

    def under_load(self, model: str, callers: load.Load) -> Figures:
        calls, client_cpu = load.run(self.url, _workload(model), callers)
        figures = report.summarise(calls, callers.seconds, client_cpu)
        names = ["audio_seconds_per_second", "requests", "errors", "client_cpu"]
        names += ["stalled", "first_audio_ms", "times_real_time"] if model == "mimo_stream" else ["whole_ms"]
        return {name: figures[name] for name in names} | _lengths(calls)

    def transcription(self) -> Figures:
        recordings = [synthetic_recording(seed, 30) for seed in range(20)]  # each is new to the server

        def transcribe() -> None:
            self.client.transcribe(recordings.pop(), min_tokens=_TRANSCRIPT, max_tokens=_TRANSCRIPT)

        return {"ms": median_ms(transcribe), "audio_seconds": 30, "positions": _TRANSCRIPT}

    def _stream(self, workload: Workload, enough: float = float("inf")) -> load.Call:
        request, call = workload.request(random.Random()), load.Call(0)
        began = time.perf_counter()
        with contextlib.closing(self.client.stream(**request)) as chunks:
            for audio in chunks:
                call.chunks.append((time.perf_counter() - began, audio.seconds))
                if _seconds(call) >= enough:
                    break
        if not _seconds(call):
            raise RuntimeError("the reply had no audio")
        return call


def _workload(model: str, cloned: bool = False, **options: Any) -> Workload:
    """A cloned voice is a new recording each time. The random model would never stop thinking."""
    if cloned:
        return Workload(model, TEXTS, [], POSITIONS_PER_CHARACTER, options=options | {"think": False})
    return Workload(model, TEXTS, [""], POSITIONS_PER_CHARACTER, options=options)


def _seconds(call: load.Call) -> float:
    return sum(seconds for _, seconds in call.chunks)


def _lengths(calls: list[load.Call]) -> Figures:
    return {"audio_seconds": statistics.mean([_seconds(call) for call in calls if not call.error] or [0])}
