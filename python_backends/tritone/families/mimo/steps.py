"""MiMo-Audio's steps in the speech pipeline. For any task but `speak`, the reply is one segment."""

import asyncio
import contextlib
import itertools
import time
from collections.abc import AsyncGenerator, Callable
from typing import TypeVar

import numpy as np

from tritone.core import tensors
from tritone.core.tensors import Array, Tensors
from tritone.families.mimo import pacing, request, segments
from tritone.families.mimo.checkpoint import Checkpoint, codec
from tritone.families.mimo.checkpoint.fingerprint import fingerprint
from tritone.families.mimo.codec.spans import full_lookahead
from tritone.families.mimo.encoder_client import EncoderClient
from tritone.families.mimo.prompts import Prompts
from tritone.families.mimo.reply import Reply
from tritone.families.mimo.vocoder_client import StreamClient, WholeClient
from tritone.serving.engine_rpc.client import EngineClient
from tritone.serving.engine_rpc.generation import Generation
from tritone.serving.playback import Playback
from tritone.serving.stage import Call
from tritone.serving.steps import SpeechSteps
from tritone.serving.text_work import in_turns
from tritone.serving.timeline import Chunk
from tritone.text.types import Segment

Result = TypeVar("Result")

VOICE_SECONDS = 30  # of the references
_OWN_VOICE_SECONDS = 3, 10  # with no reference, the least and most of the first speech that is cloned
_TURNS_AT_ONCE = 8  # bounds one request's share of the encoder
_ROWS_PER_PIECE = 4  # a response for each token of text would cost more than generating it
_SHORT_TEXT = 2000  # characters; a longer one is prepared in a thread, so as not to hold up other requests


class Stages:
    def __init__(
        self,
        checkpoint: Checkpoint,
        tokenizer: codec.Checkpoint,
        encoder: Call,
        engine: EngineClient,
        vocoder: Call,
        lookahead: int,
        max_characters: int,
    ) -> None:
        self.checkpoint, self.prompts, self.engine = checkpoint, Prompts(checkpoint), engine
        self._codec, self.sample_rate = tokenizer.config, tokenizer.config.sampling_rate
        self.encoder = EncoderClient(encoder, checkpoint.config.channels)
        self.whole, self.streams = WholeClient(vocoder, self._codec), StreamClient(vocoder, self._codec)
        self.fingerprint = tensors.of_strings([fingerprint(checkpoint.folder, tokenizer.folder)])
        self.group_seconds = checkpoint.config.group_size * self._codec.samples_per_frame / self.sample_rate
        self._lookahead, self._max_characters = lookahead, max_characters

    def steps(self, inputs: Tensors, live: bool) -> "Steps":
        most = full_lookahead(self._codec)
        lookahead = (
            tensors.integer(inputs, "lookahead", min(self._lookahead, most), 0, most) if live else most
        )
        asked = request.read(inputs, self.checkpoint.config, self._max_characters)
        return Steps(self, inputs, live, asked, lookahead)

    def frames(self, seconds: float) -> int:
        return round(seconds * self.sample_rate / self._codec.samples_per_frame)


class Steps(SpeechSteps):
    def __init__(
        self, stages: Stages, inputs: Tensors, live: bool, asked: request.Request, lookahead: int
    ) -> None:
        super().__init__(stages, inputs, live)
        self._stages, self._request, self._lookahead = stages, asked, lookahead
        self._config = stages.checkpoint.config
        self._is_tts, self.speaks = asked.task == "speak", asked.speaks
        self._voice: Array | None = None
        self._groups_sent, self._truncated = 0, False

    async def split(self, inputs: Tensors) -> list[Segment]:
        if not self._is_tts:
            return [Segment()]
        text = self._request.turns[0].text
        return (
            segments.segments(text) if len(text) <= _SHORT_TEXT else await in_turns(segments.in_steps(text))
        )

    async def condition(self) -> None:
        stages, parts, most = self._stages, list[Array](), self._stages.frames(VOICE_SECONDS)
        for reference in self._request.references:
            if sum(map(len, parts)) < most:
                parts.append(await stages.encoder.codes(reference, VOICE_SECONDS))
        if parts:
            self._voice = np.concatenate(parts)[:most]
        else:  # each segment would choose another voice, so they go one by one until there is a sample
            self.segments_ahead = 1
        if not self._is_tts:
            audio = await self._turns()
            self._answer = await self._prepare(
                lambda: stages.prompts.answer(self._request, audio, self._voice)
            )

    def least_seconds(self, segment: Segment) -> float:
        """Other tasks have one segment, which the context bounds."""
        groups = int(self._request.sampling.get("min_tokens", [0])[0])
        return groups * self._stages.group_seconds if self._is_tts else 0

    def job(self, segments: list[Segment]) -> Tensors:
        asked, prompts = self._request, self._stages.prompts
        prompt = prompts.speech(asked, segments[0].reading, self._voice) if self._is_tts else self._answer
        longest = min(prompt.longest + int(asked.sampling.get("min_tokens", [0])[0]), self._config.positions)
        job = {"prompt": prompt.rows, "stop_tokens": prompts.stop_tokens(asked)}
        return job | {"max_tokens": np.array([longest], np.int32)} | asked.sampling

    async def decode(self, generation: Generation, playback: Playback) -> AsyncGenerator[Chunk, None]:
        reply = Reply(self._stages.checkpoint, generation, generation.inputs["prompt"], not self._is_tts)
        if self.live and self.speaks:
            async with contextlib.aclosing(self._stream(reply, playback)) as chunks:
                async for chunk in chunks:
                    yield chunk
            return
        await reply.read(1 if self.live else None)
        while not reply.finished:
            if text := reply.take_text():
                yield Chunk(text=text)
            await reply.read(_ROWS_PER_PIECE)
        codes = reply.take_codes(reply.groups if self.speaks else 0)
        yield self._final_chunk(reply, await self._stages.whole.audio(codes, playback.deadline), codes)

    def outputs(self, chunk: Chunk) -> Tensors:
        outputs = super().outputs(chunk if self._is_tts else chunk._replace(times=()))
        if not self._is_tts:
            outputs["reply_text"] = tensors.of_strings([chunk.text])
        if chunk.last:
            outputs |= {"truncated": np.array([self._truncated]), "checkpoint": self._stages.fingerprint}
        return outputs

    async def _stream(self, reply: Reply, playback: Playback) -> AsyncGenerator[Chunk, None]:
        held = self._lookahead // self._config.group_size  # these groups give no audio yet
        fed, unsent, started = list[Array](), list[Array](), self._groups_sent > 0
        with self._stages.streams.stream(self._lookahead) as stream:
            for previous, cut in itertools.pairwise(pacing.cuts(held, self._groups_sent)):
                while (missing := cut - previous - reply.groups) > 0 and not reply.finished:
                    if text := reply.take_text():
                        yield Chunk(text=text)
                    await reply.read(missing if self._is_tts else min(missing, _ROWS_PER_PIECE))
                pace = 0 if reply.finished else reply.position_seconds
                started = started or pacing.can_start(cut, held, self._stages.group_seconds, pace)
                fed.append(reply.take_codes(cut - previous))
                deadline = playback.deadline if started else time.monotonic() + self._stages.group_seconds
                unsent.append(await stream.feed(fed[-1], missing > 0, deadline))
                while started and len(unsent) > (missing > 0):
                    yield Chunk(unsent.pop(0), reply.take_text())
                if missing > 0:
                    break
        self._groups_sent += sum(map(len, fed)) // self._config.group_size
        yield self._final_chunk(reply, unsent[0], np.concatenate(fed))

    def _final_chunk(self, reply: Reply, audio: Array, codes: Array) -> Chunk:
        """A segment's final chunk. With no reference voice, its codes become that of later segments."""
        self._truncated |= reply.generation.capped
        if self.segments_ahead == 1 and len(codes):
            least, most = map(self._stages.frames, _OWN_VOICE_SECONDS)
            self._voice = (codes if self._voice is None else np.concatenate([self._voice, codes]))[:most]
            if len(self._voice) >= least:
                self.segments_ahead = SpeechSteps.segments_ahead
        return Chunk(audio, reply.take_text(), ends_segment=True)

    async def _prepare(self, work: Callable[[], Result]) -> Result:
        return work() if self._request.characters <= _SHORT_TEXT else await asyncio.to_thread(work)

    async def _turns(self) -> list[Array | None]:
        """The codes of each turn. Encoding stops soon after they fill the context."""
        stages, turns, config = self._stages, self._request.turns, self._config
        frames = config.positions * config.group_size
        seconds = frames // stages.frames(1) + 1

        async def codes(turn: request.Turn) -> Array | None:
            return await stages.encoder.codes(turn.audio, seconds) if turn.audio else None

        audio: list[Array | None] = []
        for first in range(0, len(turns), _TURNS_AT_ONCE):
            calls = [asyncio.ensure_future(codes(turn)) for turn in turns[first : first + _TURNS_AT_ONCE]]
            try:
                audio += await asyncio.gather(*calls)
            finally:
                for call in calls:  # after a failure, no one needs the others
                    call.cancel()
            if (total := sum(len(each) for each in audio if each is not None)) >= frames:
                raise request.beyond_context(f"at least {total // config.group_size:,} positions", config)
        return audio
