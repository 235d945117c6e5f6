"""One request from inputs to reply. A text's segments generate side by side and are heard in order."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self, TypeVar

import numpy as np

from tritone.mimo import script
from tritone.mimo.prompts import Prompt
from tritone.mimo.reply import Reply
from tritone.mimo.request import Request, Turn, beyond_context
from tritone.mimo.script import Segment
from tritone.mimo.stages import Stages
from tritone.tensors import Array
from tritone.timeline import Timed, Timeline

Result = TypeVar("Result")

VOICE_SECONDS = 30  # of the references
_OWN_VOICE_SECONDS = 3, 10  # the least and the most of its own first speech that a text takes as its voice
_SEGMENTS_AHEAD = 16  # bounds one request's share of the engine
_TURNS_AT_ONCE = 8  # and of the encoder
_LARGEST_CHUNK = 16  # groups
_ROWS_PER_PIECE = 4  # a response for each token of text would cost more than generating it
_SLACK_SECONDS = 2.0  # how long the vocoder can put live listeners first
_SHORT_TEXT = 2000  # characters; a longer one is prepared in a thread, so as not to hold up other requests
_NO_AUDIO = np.zeros(0, np.float32)


class Chunk(NamedTuple):
    audio: Array = _NO_AUDIO
    text: str = ""
    ended: Sequence[Timed] = ()  # the segments that end in it


class Exchange:
    """A context manager: leaving it cancels whatever is unfinished."""

    def __init__(
        self, stages: Stages, request: Request, lookahead: int | None, emit: Callable[[Chunk], None]
    ) -> None:
        """With a `lookahead`, the reply is streamed. `emit` gets every chunk but the last."""
        self.truncated = False
        self._stages, self._request, self._lookahead, self._emit = stages, request, lookahead, emit
        self._timeline = Timeline(stages.codec.sampling_rate)
        self._ahead: deque[Reply] = deque()
        self._started = 0
        self._groups_heard = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for reply in self._ahead:
            self._stages.llm.release(reply.generation)

    async def run(self) -> Chunk:
        return await (self._speak() if self._request.task == "speak" else self._answer())

    async def _speak(self) -> Chunk:
        stages, request = self._stages, self._request
        segments = await self._prepare(lambda: script.segments(request.turns[0].text))
        voice = await self._voice()
        # With no voice given, each segment would choose another. They go one by one until there is a sample.
        settled, (least, most) = voice is not None, map(stages.frames, _OWN_VOICE_SECONDS)
        for number, segment in enumerate(segments):
            for later in segments[self._started : number + (_SEGMENTS_AHEAD if settled else 1)]:
                self._start(stages.prompts.speech(request, later.text, voice))
            chunk, codes = await self._play(segment)
            if not settled and len(codes):
                voice = (codes if voice is None else np.concatenate([voice, codes]))[:most]
                settled = len(voice) >= least
            if number < len(segments) - 1:
                self._emit(chunk)
        return chunk

    async def _answer(self) -> Chunk:
        stages, request = self._stages, self._request
        voice, audio = await self._voice(), await self._turns()
        self._start(await self._prepare(lambda: stages.prompts.answer(request, audio, voice)))
        chunk, _ = await self._play(Segment())
        return chunk._replace(ended=())

    async def _prepare(self, work: Callable[[], Result]) -> Result:
        return work() if self._request.characters <= _SHORT_TEXT else await asyncio.to_thread(work)

    async def _voice(self) -> Array | None:
        parts, most = list[Array](), self._stages.frames(VOICE_SECONDS)
        for reference in self._request.references:
            if sum(map(len, parts)) < most:
                parts.append(await self._stages.codes(reference, VOICE_SECONDS))
        return np.concatenate(parts)[:most] if parts else None

    async def _turns(self) -> list[Array | None]:
        """The codes of each. Encoding stops soon after they fill the context."""
        stages, turns, config = self._stages, self._request.turns, self._stages.checkpoint.config
        frames = config.positions * config.group_size

        async def codes(turn: Turn) -> Array | None:
            return await stages.codes(turn.audio, frames // stages.frames(1) + 1) if turn.audio else None

        audio: list[Array | None] = []
        for first in range(0, len(turns), _TURNS_AT_ONCE):
            audio += await asyncio.gather(*map(codes, turns[first : first + _TURNS_AT_ONCE]))
            if (heard := sum(len(each) for each in audio if each is not None)) >= frames:
                raise beyond_context(f"at least {heard // config.group_size:,} positions", config)
        return audio

    def _start(self, prompt: Prompt) -> None:
        stages, request = self._stages, self._request
        longest = prompt.longest + int(request.sampling.get("min_tokens", [0])[0])
        numbers = {
            "max_tokens": min(longest, stages.checkpoint.config.positions),
            "first_segment": self._started,
            "priority": len(self._ahead) + (self._lookahead is None),
        }
        job = {name: np.array([value], np.int32) for name, value in numbers.items()} | request.sampling
        job |= {"prompt": prompt.rows, "stop_tokens": stages.prompts.stop_tokens(request)}
        [generation] = stages.llm.start(job, 1)
        self._ahead.append(Reply(stages.checkpoint, generation, prompt.rows, request.task != "speak"))
        self._started += 1

    async def _play(self, segment: Segment) -> tuple[Chunk, Array]:
        """Send the next reply as it comes. Return its last chunk, and all its codes."""
        reply, audio = self._ahead[0], _NO_AUDIO
        codes = reply.take_codes(0)
        if self._lookahead is None:
            await reply.read()
            if self._request.speaks and len(codes := reply.take_codes(reply.groups)):
                audio = await self._stages.voicing.whole(codes, time.monotonic() + _SLACK_SECONDS)
        elif self._request.speaks:
            audio, codes = await self._stream(reply, segment, self._lookahead)
        else:
            await reply.read(1)
            while not reply.finished:
                self._send_text(reply)
                await reply.read(_ROWS_PER_PIECE)
        self._ahead.popleft()
        self.truncated |= reply.generation.capped
        audio, ended = self._timeline.add(segment, audio, ends=True)
        return Chunk(audio, reply.take_text(), ended), codes

    async def _stream(self, reply: Reply, segment: Segment, lookahead: int) -> tuple[Array, Array]:
        """A chunk is as long as all that went before. Timing would change the audio, so it has no say."""
        timeline, fed = self._timeline, []
        held = lookahead // self._stages.checkpoint.config.group_size  # groups that give no audio yet
        with self._stages.voicing.stream(lookahead) as stream:
            while True:
                size = min(max(self._groups_heard, 1), _LARGEST_CHUNK)
                while (missing := held + size - reply.groups) > 0 and not reply.finished:
                    self._send_text(reply)
                    await reply.read(
                        missing if self._request.task == "speak" else min(missing, _ROWS_PER_PIECE)
                    )
                fed.append(reply.take_codes(held + size))
                audio = await stream.feed(fed[-1], missing > 0, timeline.dry_at)
                if missing > 0:
                    return audio, np.concatenate(fed)
                self._groups_heard, held = self._groups_heard + size, 0
                self._emit(Chunk(timeline.add(segment, audio)[0], reply.take_text()))

    def _send_text(self, reply: Reply) -> None:
        if text := reply.take_text():
            self._emit(Chunk(text=text))
