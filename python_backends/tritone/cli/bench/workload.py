"""What a benchmark asks for: varied sentences in varied voices, so that no cache flatters the result."""

import itertools
import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tritone.cli.bench import segments
from tritone_client.types import Audio, Voice

SENTENCE, PARAGRAPH, BOOK = KINDS = "sentence", "paragraph", "book"

_RATE = 22050
_PARAGRAPH_SENTENCES, _PARAGRAPHS = 5, 100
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


def paragraphs(lines: list[str]) -> Iterator[str]:
    """Without end, and the same each time."""
    rng = random.Random(0)
    while True:
        yield " ".join(rng.choices(lines, k=_PARAGRAPH_SENTENCES))


def book(lines: list[str], characters: int) -> str:
    """Whole paragraphs, until it is this long."""
    source, chosen, length = paragraphs(lines), [], 0
    while length < characters:
        chosen.append(next(source))
        length += len(chosen[-1]) + 2
    return "\n\n".join(chosen)


def mixed(lines: list[str], shares: list[float], book_characters: int) -> dict[str, tuple[float, list[str]]]:
    """For `Workload.mix`, from a share for each of `KINDS`."""
    texts = lines, list(itertools.islice(paragraphs(lines), _PARAGRAPHS)), [book(lines, book_characters)]
    return {kind: (share, own) for kind, share, own in zip(KINDS, shares, texts, strict=True) if share}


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
    mix: dict[str, tuple[float, list[str]]] = field(default_factory=dict)  # each kind's share and texts
    _segments: dict[str, int] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        if self.tokens_per_character:  # now, since to split a book would hold up a process's other callers
            for text in itertools.chain(*[texts for _, texts in self.mix.values()] or [self.texts]):
                self._count_segments(text)

    def any_kind(self, rng: random.Random) -> str:
        return rng.choices(list(self.mix), [share for share, _ in self.mix.values()])[0] if self.mix else ""

    def kinds_of(self, callers: int) -> list[str]:
        """Every kind has a caller if there are enough, and the rest go by its share, evenly spread."""
        if not self.mix:
            return [""] * callers
        kinds, counts = list(self.mix), dict.fromkeys(self.mix, 1)
        while len(kinds) < callers:
            kinds.append(kind := min(counts, key=lambda kind: (counts[kind] + 0.5) / self.mix[kind][0]))
            counts[kind] += 1
        return kinds[:callers]

    def request(self, rng: random.Random, kind: str = "") -> dict[str, Any]:
        text = rng.choice(self.mix[kind][1] if kind else self.texts)
        if self.voices:
            voice = rng.choice(self.voices)
        else:  # its length is new too, since GPU libraries cache by shape
            voice = synthetic_recording(rng.getrandbits(64), rng.uniform(5.5, 6.5))
        return self.request_for(text, voice)

    def request_for(self, text: str, voice: str | bytes | Voice) -> dict[str, Any]:
        lengths = {"min_tokens": self.min_tokens, "max_tokens": self.max_tokens}
        if self.tokens_per_character:  # the server applies these to each segment
            tokens = self.tokens_per_character * len(text) / self._count_segments(text)
            lengths = dict.fromkeys(lengths, max(1, round(tokens)))
        return {"text": text, "model": self.model, "voice": voice, **lengths, **self.options}

    def _count_segments(self, text: str) -> int:
        if text not in self._segments:
            self._segments[text] = segments.count(text, self.model, self.options.get("language", "en"))
        return self._segments[text]
