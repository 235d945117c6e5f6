"""MiMo-Audio through Triton, as callers see it."""

from dataclasses import dataclass
from typing import Any

from mimo_workload import POSITIONS, POSITIONS_PER_CHARACTER, TEXTS
from parts import Figures, mean_length, median_ms, one_stream, openings

from tritone.cli.bench import load, report
from tritone.cli.bench.workload import Workload, synthetic_recording
from tritone_client import Client

_FIRST_AUDIO_REQUESTS, _FIRST_AUDIO_SECONDS = 20, 5  # whichever comes first
# Positions for 30 s of speech. The random model makes half of them groups, which cost more.
_TRANSCRIPT = 100


@dataclass(frozen=True)
class Served:
    url: str
    client: Client

    def first_audio(self, cloned: bool = False, **options: Any) -> Figures:
        """Each request is for a whole sentence, and is dropped once it could start to play."""
        workload = _workload("mimo_stream", cloned, **options)
        cold = one_stream(self.client, workload, enough := report.FIRST_AUDIO_SECONDS)
        calls = openings(self.client, workload, enough, _FIRST_AUDIO_REQUESTS, _FIRST_AUDIO_SECONDS)
        spread = report.summarise(calls, 1, 0)["first_audio_ms"]
        return spread | {"requests": len(calls), "cold": 1000 * cold.chunks[-1][0]}

    def one_stream(self, **options: Any) -> Figures:
        workload = _workload("mimo_stream", min_tokens=POSITIONS, max_tokens=POSITIONS, **options)
        calls = [one_stream(self.client, workload) for _ in range(2)]
        figures = report.summarise(calls, 1, 0)
        return {name: figures[name] for name in ("times_real_time", "stalled", "requests")} | mean_length(
            calls
        )

    def under_load(self, model: str, callers: load.Load) -> Figures:
        calls, client_cpu = load.run(self.url, _workload(model), callers)
        figures = report.summarise(calls, callers.seconds, client_cpu)
        names = ["audio_seconds_per_second", "requests", "errors", "client_cpu"]
        names += ["stalled", "first_audio_ms", "times_real_time"] if model == "mimo_stream" else ["whole_ms"]
        return {name: figures[name] for name in names} | mean_length(calls)

    def transcription(self) -> Figures:
        recordings = [synthetic_recording(seed, 30) for seed in range(20)]  # each is new to the server

        def transcribe() -> None:
            self.client.transcribe(recordings.pop(), min_tokens=_TRANSCRIPT, max_tokens=_TRANSCRIPT)

        return {"ms": median_ms(transcribe), "audio_seconds": 30, "positions": _TRANSCRIPT}


def _workload(model: str, cloned: bool = False, **options: Any) -> Workload:
    """A cloned voice is a new recording each time. The random model would never stop thinking."""
    if cloned:
        return Workload(model, TEXTS, [], POSITIONS_PER_CHARACTER, options=options | {"think": False})
    return Workload(model, TEXTS, [""], POSITIONS_PER_CHARACTER, options=options)
