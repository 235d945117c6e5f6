"""One request from text to audio: its segments generate side by side and are heard in order."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from tritone import tensors
from tritone.relay.session import Generation
from tritone.tensors import Array, Tensors
from tritone.timeline import Timed, Timeline
from tritone.xtts import settings
from tritone.xtts.frames import FASTEST, SAMPLES_PER_FRAME, SLOWEST, Grid, Window
from tritone.xtts.stages import Stages
from tritone.xtts.tokenizer import Segment

_SEGMENTS_AHEAD = 128  # bounds the memory that one request holds, and its share of the engine
_FIRST_FRAMES = 8  # 85 ms
_LOW_SECONDS = 0.4  # a listener with less than this in hand gets whatever there is
_GROWTH = 3  # otherwise, a chunk is this many times all that went before
_SLACK_SECONDS = 2.0  # how long work can yield to live listeners, for each segment that plays before it
_NO = np.array([False])


class Chunk(NamedTuple):
    audio: Array
    ended: Sequence[Timed] = ()  # the segments that end in it


class Utterance:
    """A context manager: leaving it cancels whatever is unfinished."""

    def __init__(self, stages: Stages, inputs: Tensors, live: bool, emit: Callable[[Chunk], None]) -> None:
        """If `live`, a listener plays the audio as it comes, and `emit` gets each segment's early chunks."""
        self._stages, self._inputs, self._live, self._emit = stages, inputs, live, emit
        settings.sampling(inputs, stages.config)  # a bad setting is refused before any work
        self._grid = Grid(stages.config, tensors.real(inputs, "speed", 1.0, SLOWEST, FASTEST))
        self._waiting: deque[Segment] = deque()
        self._ahead: deque[tuple[Segment, Generation, asyncio.Task[Array]]] = deque()
        self._playing = 0  # the segment whose audio is being sent
        self._timeline = Timeline(stages.config.sample_rate)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for _segment, generation, task in self._ahead:
            self._stages.gpt.release(generation)
            if not task.cancel() and not task.cancelled():
                task.exception()  # only the first failure is reported

    @property
    def unfinished(self) -> int:
        return len(self._ahead) + len(self._waiting)

    async def find_voice(self) -> None:
        """Once, before the first `add`."""
        self._voice = await self._stages.voice(self._inputs)

    def add(self, segments: list[Segment]) -> None:
        """Speak these after any that were added before."""
        self._waiting += segments
        self._start()

    async def finish_segment(self) -> Chunk:
        """The last chunk of the segment that plays. Send it before awaiting anything else."""
        segment, _, task = self._ahead[0]
        chunk = Chunk(*self._timeline.add(segment, await task, ends=True))
        self._ahead.popleft()
        self._playing += 1
        self._start()
        return chunk

    def _start(self) -> None:
        ahead = len(self._ahead)
        if not self._waiting or ahead > _SEGMENTS_AHEAD * 3 // 4:
            return
        segments = [self._waiting.popleft() for _ in range(min(len(self._waiting), _SEGMENTS_AHEAD - ahead))]
        first = self._playing + ahead
        jobs = tensors.pick(self._inputs, settings.INPUTS) | {
            "text_tokens": np.concatenate([segment.tokens for segment in segments]),
            "text_lengths": tensors.lengths_of(segment.tokens for segment in segments),
            "gpt_cond_latent": self._voice.gpt_cond_latent,
            "first_segment": np.array([first], np.int32),
            "priority": np.array([ahead + (not self._live)], np.int32),
        }
        if self._live:
            jobs["retry"] = _NO  # what was heard cannot be taken back
        generations = self._stages.gpt.start(jobs, len(segments))
        for number, (segment, job) in enumerate(zip(segments, generations, strict=True), first):
            self._ahead.append((segment, job, asyncio.create_task(self._segment(number, segment, job))))

    async def _segment(self, number: int, segment: Segment, generation: Generation) -> Array:
        """Send a segment's audio while it is the one that plays. Return what is left when it ends."""
        done = 0
        while True:
            await generation.changed()
            if generation.finished:
                return await self._vocode(number, generation, done, self._grid.frames(generation.tokens))
            settled = self._grid.settled(generation.tokens)
            if self._live and number == self._playing and self._worth_sending(settled - done):
                audio = await self._vocode(number, generation, done, settled)
                self._emit(Chunk(*self._timeline.add(segment, audio)))
                done = settled

    def _worth_sending(self, frames: int) -> bool:
        low, sent = self._timeline.dry_at - time.monotonic() < _LOW_SECONDS, self._timeline.samples
        return frames >= max(_FIRST_FRAMES, 0 if low else _GROWTH * sent // SAMPLES_PER_FRAME)

    async def _vocode(self, number: int, generation: Generation, start: int, stop: int) -> Array:
        needed = self._grid.tokens_for(start, stop, generation.tokens)
        latents = generation.latents()[needed.start : needed.stop]
        speaker = self._voice.speaker_embedding
        window = Window(latents, needed.start, generation.tokens, start, stop, self._grid, speaker)
        due = self._timeline.dry_at if self._live else time.monotonic() + _SLACK_SECONDS
        return await self._stages.vocoder.submit(window, due + _SLACK_SECONDS * (number - self._playing))
