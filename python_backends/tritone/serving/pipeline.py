"""One request from segments to audio. The segments are generated concurrently, and sent in order."""

import asyncio
import contextlib
import itertools
from collections.abc import AsyncGenerator, Iterator
from typing import NamedTuple, Self

import numpy as np

from tritone.serving import tracing
from tritone.serving.engine_rpc.generation import Generation
from tritone.serving.lookahead import Lookahead
from tritone.serving.playback import Playback
from tritone.serving.steps import SpeechSteps
from tritone.serving.timeline import Chunk, Timeline, length_of, silence
from tritone.text.types import Segment


class _Started(NamedTuple):
    segment: Segment
    generation: Generation
    decoder: AsyncGenerator[Chunk, None]
    prefetch: asyncio.Future[Chunk] | None  # the decoder's first chunk, with `decodes_ahead`


class Utterance:
    """A context manager: leaving it cancels whatever is unfinished."""

    def __init__(self, steps: SpeechSteps) -> None:
        self._steps, self._timeline = steps, Timeline(steps.sample_rate, steps.word_timestamps)
        self._segments = Lookahead(self._start, lambda: steps.segments_ahead)
        self._added, self._complete, self._closing_pause = asyncio.Event(), False, 0
        self._characters = 0  # of the segments that have been started

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for _segment, generation, _decoder, prefetch in self._segments.started:
            self._steps.engine.release(generation)
            if prefetch and not prefetch.cancel() and not prefetch.cancelled():
                prefetch.exception()  # only the first failure is reported

    def add(self, segments: list[Segment], last: bool, closing_pause: float = 0) -> None:
        """Speak these after any that were added before. `closing_pause` follows the `last` of them."""
        self._steps.allowance.plan(segments, self._steps.least_seconds)
        self._segments.extend(segments)
        self._complete, self._closing_pause = last, silence(closing_pause, self._steps.sample_rate)
        self._added.set()

    async def chunks(self) -> AsyncGenerator[Chunk, None]:
        """All of the audio, no faster than it is read. The final chunk has `last`."""
        while playing := await self._next_segment():
            async with contextlib.aclosing(playing.decoder) as decoder:
                chunk = await (playing.prefetch or anext(decoder))
                while not chunk.ends_segment:
                    yield self._place(playing.segment, chunk)
                    chunk = await anext(decoder)
            chunk = self._place(playing.segment, chunk)
            self._segments.advance()
            if self._complete and not (self._segments.started or self._closing_pause):
                yield chunk._replace(last=True)
                return
            yield chunk
        yield Chunk(np.zeros(self._closing_pause, np.float32), last=True)

    def _place(self, segment: Segment, chunk: Chunk) -> Chunk:
        chunk = self._timeline.place(segment, chunk)
        self._steps.allowance.spend(len(chunk.audio))
        return chunk

    async def _next_segment(self) -> _Started | None:
        while not (self._segments.started or self._complete):
            self._added.clear()
            await self._added.wait()
        return self._segments.started[0] if self._segments.started else None

    def _start(self, segments: list[Segment], ahead: int) -> Iterator[_Started]:
        steps, first = self._steps, self._timeline.segments + ahead
        for batch in _jobs(segments, steps.segments_per_job):
            playbacks, interval = [], steps.engine.interval
            for number, segment in enumerate(batch, first):
                playbacks.append(
                    Playback(self._timeline, number, self._characters, steps.urgency, interval, segment)
                )
                self._characters += length_of(segment)
            job = steps.job(batch) | {"first_segment": np.array([first], np.int32)}
            first += len(batch)
            deadlines = [each.job_deadline for each in playbacks]
            generations = steps.engine.start(job, deadlines, steps.shared_input(batch[0]))
            for segment, generation, playback in zip(batch, generations, playbacks, strict=True):
                decoder = steps.decode(generation, playback)
                prefetch = asyncio.ensure_future(anext(decoder)) if steps.decodes_ahead else None
                yield _Started(segment, generation, decoder, prefetch)


def _jobs(segments: list[Segment], most: int) -> Iterator[list[Segment]]:
    """Runs of at most `most` segments that have one voice."""
    for _, group in itertools.groupby(segments, lambda segment: segment.voice):
        while batch := list(itertools.islice(group, most)):
            yield batch


async def speak(steps: SpeechSteps) -> AsyncGenerator[Chunk, None]:
    """The chunks of a request whose text comes all at once."""
    with Utterance(steps) as utterance:
        with tracing.span("text"):
            segments = await steps.split(steps.inputs)
        with tracing.span("conditioning"):
            await steps.condition()
        utterance.add(segments, last=True)
        async with contextlib.aclosing(utterance.chunks()) as chunks:
            async for chunk in chunks:
                yield chunk
