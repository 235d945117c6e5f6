"""What a benchmark asks for: varied sentences in varied voices, so that no cache flatters the result."""

import itertools
import random
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tritone_client.types import Audio, Voice

_RATE = 22050
_OPENINGS = ["", "Before noon, ", "To everyone's surprise, ", "As the rain eased off, ", "On most days, "]
_SUBJECTS = ["the harbour pilot", "my sister", "a tired night nurse", "our new landlord", "the conductor"]
_ACTIONS = ["counted", "asked about", "photographed", "quietly moved", "wrote a long letter about"]
_OBJECTS = ["the wet crates", "every spare key", "those old maps", "a row of beehives", "the missing ladder"]
_ENDINGS = [
    ".",
    " again.",
    " and then went home.",
    ", although nobody had asked for it.",
    " behind the mill.",
]


def sentences() -> list[str]:
    """3,125 sentences, from 35 to 130 characters."""
    parts = itertools.product(_OPENINGS, _SUBJECTS, _ACTIONS, _OBJECTS, _ENDINGS)
    return [f"{opening}{who} {did} {what}{ending}".capitalize() for opening, who, did, what, ending in parts]


def everyday_sentences() -> list[str]:
    """100 sentences for measuring word error rate."""
    return Path(__file__).with_name("everyday.txt").read_text(encoding="utf-8").splitlines()


def synthetic_recording(seed: int, seconds: float = 6) -> bytes:
    """A WAV file of a wavering buzz. Cloning costs the same whatever the sound is."""
    generator = np.random.default_rng(seed)
    at = np.arange(int(seconds * _RATE)) / _RATE
    cycles = generator.uniform(90, 260) * (at + 0.01 * np.sin(generator.uniform(4, 9) * at))
    samples = (cycles % 1 - 0.5) * (0.4 + 0.3 * np.sin(generator.uniform(10, 25) * at))
    return Audio(samples.astype(np.float32), _RATE).wav()


@dataclass(frozen=True)
class Workload:
    model: str
    texts: list[str]
    voices: list[str | bytes | Voice]  # with none, each request has a new recording
    tokens_per_character: float | None = None
    min_tokens: int | None = None
    max_tokens: int | None = None
    options: dict[str, Any] = field(default_factory=dict)

    def request(self, rng: random.Random) -> dict[str, Any]:
        text = rng.choice(self.texts)
        if self.voices:
            voice = rng.choice(self.voices)
        else:  # its length is new too, since GPU libraries cache by shape
            voice = synthetic_recording(rng.getrandbits(64), rng.uniform(5.5, 6.5))
        return self.request_for(text, voice)

    def request_for(self, text: str, voice: str | bytes | Voice) -> dict[str, Any]:
        lengths = {"min_tokens": self.min_tokens, "max_tokens": self.max_tokens}
        if self.tokens_per_character:
            lengths = dict.fromkeys(lengths, max(1, round(self.tokens_per_character * len(text))))
        return {"text": text, "model": self.model, "voice": voice, **lengths, **self.options}
