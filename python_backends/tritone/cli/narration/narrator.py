"""Speaks the parts that are not on disk yet, and hands all of them on in order."""

import contextlib
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from tritone.cli.narration import concurrency
from tritone.cli.narration.output import silence
from tritone.cli.narration.parts import Part
from tritone.cli.narration.player import Player
from tritone.cli.narration.progress import Progress, Speech, key
from tritone.cli.narration.speaker import Speaker
from tritone_client.client import Client
from tritone_client.errors import NothingToSay
from tritone_client.types import Audio, SpeechOptions


class Narrator:
    def __init__(
        self,
        client: Client,
        parts: list[Part],
        speaker: Speaker,
        options: SpeechOptions,
        progress: Progress | None,
    ) -> None:
        self._client, self._parts, self._options, self._progress = client, parts, options, progress
        self._speaker = speaker
        settings = key({**speaker.identity, **options})
        self._keys = [
            key({"settings": settings, "text": part.text, "seed": self._seed(number)})
            for number, part in enumerate(parts)
        ]
        self.finished = {number for number, name in enumerate(self._keys) if progress and progress.has(name)}

    def speak(self) -> Generator[tuple[Part, Speech], None, None]:
        """Parts wait on disk for their turn, so a slow encoder never holds up the server."""
        progress, limiter = self._progress, concurrency.AdaptiveLimit()
        assert progress is not None

        def record(order: int, number: int) -> None:
            with limiter.slot(order, len(self._parts[number].text)):
                progress.save(self._keys[number], _joined(self._chunks(number, live=False)))

        missing = [number for number in range(len(self._parts)) if number not in self.finished]
        with ThreadPoolExecutor(concurrency.MAX_IN_FLIGHT) as pool:
            try:
                jobs = {number: pool.submit(record, order, number) for order, number in enumerate(missing)}
                for number, part in enumerate(self._parts):
                    if number in jobs:
                        jobs.pop(number).result()
                    yield part, progress.load(self._keys[number])
            finally:
                limiter.stop()
                self._client.close()  # cancels the calls in flight

    def play(self, player: Player) -> Generator[tuple[Part, Speech], None, None]:
        """One part at a time, heard as it streams."""
        for number, part in enumerate(self._parts):
            if self._progress and number in self.finished:
                speech = self._progress.load(self._keys[number])
                if speech.pcm:
                    player.play(silence(part, speech.sample_rate) + speech.pcm, speech.sample_rate)
            else:
                chunks: list[Audio] = []
                for chunk in self._chunks(number, live=True):
                    pause = b"" if chunks else silence(part, chunk.sample_rate)
                    player.play(pause + chunk.pcm16(), chunk.sample_rate)
                    chunks.append(chunk)
                speech = _joined(chunks)
                if self._progress:
                    self._progress.save(self._keys[number], speech)
            yield part, speech

    def _chunks(self, number: int, live: bool) -> Iterator[Audio]:
        text = self._parts[number].text
        options: Any = {**self._options, **self._speaker.options, "seed": self._seed(number)}
        with contextlib.suppress(NothingToSay):  # a part that is all markup must not end a book
            yield from self._client.stream(text, **options) if live else [self._client.speak(text, **options)]

    def _seed(self, number: int) -> int | None:
        return self._options["seed"] ^ number if "seed" in self._options else None


def _joined(chunks: Iterable[Audio]) -> Speech:
    chunks = list(chunks)
    segments = [(segment.text, segment.start, segment.end) for chunk in chunks for segment in chunk.segments]
    return Speech(b"".join(map(Audio.pcm16, chunks)), chunks[0].sample_rate if chunks else 0, segments)
