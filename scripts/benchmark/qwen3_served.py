"""Qwen3-TTS through Triton, as callers see it."""

import functools
import math

import monitor
from parts import Figures, one_stream, openings
from processes import total
from qwen3_workload import FRAME_SECONDS, LANGUAGE, SPEAKER, TEXTS, frame_times, load_figures

from tritone.cli.bench import load
from tritone.cli.bench.workload import Workload, synthetic_recording
from tritone.server.process import Server
from tritone_client import Client

_VOICES = 16
_FIRST_FRAMES_REQUESTS, _FIRST_FRAMES_SECONDS = 30, 6  # whichever comes first
_CALLERS_START_SECONDS = 1.5
_COUNTERS = ("vocoder_frames_total", "vocoder_evictions_total", "engine_preemptions_total")


class Served:
    def __init__(self, server: Server, client: Client) -> None:
        self._server, self._client, self._card = server, client, monitor.Card()

    def first_frames(self, cloned: bool = False) -> Figures:
        """Each is read to its end, since one that is dropped would keep the engine busy for a moment."""
        workload = self._workload("qwen3_stream", cloned)
        cold, warm = (one_stream(self._client, workload) for _ in range(2))
        for voice in workload.voices[1:]:  # the codec decodes a voice's frames once
            self._client.speak(TEXTS[0], model="qwen3", voice=voice, max_tokens=1)
        calls = openings(self._client, workload, math.inf, _FIRST_FRAMES_REQUESTS, _FIRST_FRAMES_SECONDS)
        return frame_times(calls) | {
            "requests": len(calls),
            "cold_ms": 1000 * cold.chunks[0][0],
            "times_real_time": warm.seconds / warm.chunks[-1][0],
        }

    def under_load(self, callers: load.Load, model: str = "qwen3_stream", cloned: bool = False) -> Figures:
        workload, before = self._workload(model, cloned), self._counters()
        window = _CALLERS_START_SECONDS + callers.warmup, max(callers.seconds - _CALLERS_START_SECONDS, 0.5)
        with monitor.usage(self._card, self._server.process.pid, *window) as usage:
            calls, client_cpu = load.run(self._server.address.grpc_url, workload, callers)
        figures = load_figures(calls, callers.seconds, client_cpu, streamed=model == "qwen3_stream")
        return figures | usage | {name: total - before[name] for name, total in self._counters().items()}

    def _workload(self, model: str, cloned: bool) -> Workload:
        """A preset gets its whole text at once, as it does from a CustomVoice checkpoint."""
        options = {"language": LANGUAGE, "non_streaming_mode": not cloned}
        return Workload(model, TEXTS, [*self._stored] if cloned else [SPEAKER], 1, options=options)

    @functools.cached_property
    def _stored(self) -> list[str]:
        """Voices from recordings that are as long as the utterances, with their transcripts."""
        names = [f"voice-{number}" for number in range(_VOICES)]
        for number, (name, text) in enumerate(zip(names, TEXTS[:: len(TEXTS) // _VOICES], strict=False)):
            recording = synthetic_recording(number, len(text) * FRAME_SECONDS)
            self._client.add_voice(name, recording, model="qwen3_voices", replace=True, reference_text=text)
        return names

    def _counters(self) -> dict[str, int]:
        address = self._server.address
        return {
            name: total(f"http://{address.host}:{address.metrics}/metrics", rf"tritone_{name}\S*")
            for name in _COUNTERS
        }
