"""Speaks the parts that are not on disk yet, and hands all of them on in order."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from tritone.cli.narration import concurrency, splice
from tritone.cli.narration.parts import Part
from tritone.cli.narration.player import Player
from tritone.cli.narration.progress import Progress, Speech
from tritone.cli.narration.speaker import Speaker
from tritone.cli.narration.takes import Takes
from tritone.cli.narration.timeline import Timeline
from tritone_client.client import Client
from tritone_client.errors import InvalidArgument, NotFound, NothingToSay, Unavailable
from tritone_client.types import Audio, SpeechOptions

_WORD_TIMES = "word_timestamps"


class Redo(NamedTuple):
    places: Mapping[int, list[splice.Span]]  # by the number of their part
    seed: int


class Narrator:
    def __init__(
        self,
        client: Client,
        parts: list[Part],
        speaker: Speaker,
        options: SpeechOptions,
        progress: Progress | None,
        *,
        chosen: Sequence[int] | None = None,
        cast: Mapping[str, Speaker] | None = None,
        refused: Mapping[str, str] | None = None,
        redo: Redo | None = None,
        word_times: bool = False,
    ) -> None:
        """`chosen` has the numbers of the parts to speak, and `cast` the voices that rows name."""
        self._client, self._progress, self._word_times = client, progress, word_times
        self._chosen = range(len(parts)) if chosen is None else chosen
        self._redo, self._store = redo or Redo({}, 0), Takes(options, progress)
        self._takes = self._store.plan(parts, speaker, cast or {})
        self.refused = dict(refused or {})  # why a row cannot be spoken, by its name; the others go on
        self.finished = {
            number
            for number in self._chosen
            if progress and progress.has(self._takes[number].key) and number not in self._redo.places
        }

    def reuses_anything(self) -> bool:
        takes = (self._takes[number] for number in self._chosen)
        return bool(self.finished or (self._progress and any(map(self._store.related, takes))))

    def speak(self) -> Generator[tuple[Part, Speech], None, None]:
        """Parts wait on disk for their turn, so a slow encoder never holds up the server."""
        progress, limiter = self._progress, concurrency.AdaptiveLimit()
        assert progress is not None

        def record(order: int, number: int) -> bool:
            take = self._takes[number]
            with limiter.slot(order, len(take.part.text)):
                if take.part.row and take.part.row.name in self.refused:
                    return False
                try:
                    progress.save(take.key, self._retake(number), take.source)
                except (InvalidArgument, NotFound) as error:
                    if take.part.row is None or isinstance(error, Unavailable):
                        raise
                    self.refused[take.part.row.name] = str(error)
                    return False
            return True

        missing = [number for number in self._chosen if number not in self.finished]
        with ThreadPoolExecutor(concurrency.MAX_IN_FLIGHT) as pool:
            try:
                jobs = {number: pool.submit(record, order, number) for order, number in enumerate(missing)}
                for number in self._chosen:
                    take, spoken = self._takes[number], number not in jobs or jobs.pop(number).result()
                    yield take.part, progress.load(take.key) if spoken else _joined([])
            finally:
                limiter.stop()
                self._client.close()  # cancels the calls in flight

    def play(self, player: Player) -> Generator[tuple[Part, Speech], None, None]:
        """One part at a time, heard as it streams."""
        timeline = None

        def hear(part: Part, pcm: bytes, rate: int, opens: bool) -> None:
            nonlocal timeline
            timeline = timeline or Timeline(rate)
            for block in timeline.pause_before(part) if opens else ():
                player.play(block, rate)
            player.play(timeline.counted(pcm), rate)

        for number in self._chosen:
            take, progress = self._takes[number], self._progress
            if (row := take.part.row) and row.name in self.refused:
                raise InvalidArgument(f"the row on line {row.line}: {self.refused[row.name]}")
            if progress and (
                number in self.finished or number in self._redo.places or self._store.related(take)
            ):
                speech = progress.load(take.key) if number in self.finished else self._retake(number)
                if speech.pcm:
                    hear(take.part, speech.pcm, speech.sample_rate, opens=True)
            else:
                chunks: list[Audio] = []
                for chunk in self._chunks(take.part.text, take.options, live=True):
                    hear(take.part, chunk.pcm16(), chunk.sample_rate, opens=not chunks)
                    chunks.append(chunk)
                speech = _joined(chunks)
            if progress and number not in self.finished:
                progress.save(take.key, speech, take.source)
            yield take.part, speech

    def _retake(self, number: int) -> Speech:
        """Only what no earlier take has is spoken, which at first is the whole part."""
        take, places = self._takes[number], self._redo.places.get(number, [])
        options = take.options | ({"seed": self._redo.seed} if places else {})

        def speak(text: str) -> Speech:
            return _joined(self._chunks(text, options, live=False))

        return splice.spliced(take.part.text, self._store.clips(take), places, speak)

    def _chunks(self, text: str, options: Any, live: bool) -> Iterator[Audio]:
        asked = options | ({_WORD_TIMES: True} if self._word_times else {})
        try:
            yield from self._client.stream(text, **asked) if live else [self._client.speak(text, **asked)]
        except NothingToSay:
            pass  # a part that is all markup must not end a book
        except InvalidArgument as error:
            if _WORD_TIMES not in asked or repr(_WORD_TIMES) not in str(error):
                raise
            self._word_times = False  # the model has no such input
            yield from self._chunks(text, options, live)


def _joined(chunks: Iterable[Audio]) -> Speech:
    chunks = list(chunks)
    segments = [(segment.text, segment.start, segment.end) for chunk in chunks for segment in chunk.segments]
    words = tuple((word.text, word.start, word.end) for chunk in chunks for word in chunk.words)
    pcm = b"".join(map(Audio.pcm16, chunks))
    return Speech(pcm, chunks[0].sample_rate if chunks else 0, segments, words)
