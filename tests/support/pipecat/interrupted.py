"""A Pipecat pipeline that is interrupted as it speaks, and then speaks again.

Arguments: URL VOICE FIRST SECOND SECONDS. It prints each turn's transcript and played audio as JSON.
"""

import asyncio
import base64
import json
import sys
import time

from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.processors.frame_processor import FrameProcessor
from pipecat.services.elevenlabs.tts import ElevenLabsTTSService
from pipecat.tests.utils import run_test
from pipecat.transports.base_output import BaseOutputTransport
from pipecat.transports.base_transport import TransportParams

url, voice, first, second, seconds = sys.argv[1:]
turns = [{"words": [], "audio": b""}]
enough, stopped = asyncio.Event(), asyncio.Event()


class WholeTurns:
    """A socket whose messages come a turn at a time.

    Pipecat times words from a turn's first audio, and assumes no gap after it, which a CPU cannot promise.
    """

    def __init__(self, socket):
        self.send, self._socket = socket.send, socket

    async def __aiter__(self):
        held = []
        async for message in self._socket:
            held.append(message)
            while "isFinal" in message and held:
                yield held.pop(0)


class Service(ElevenLabsTTSService):
    def _get_websocket(self):
        return WholeTurns(super()._get_websocket())


class Loudspeaker(BaseOutputTransport):
    until = 0

    async def start(self, frame):
        await super().start(frame)
        await self.set_transport_ready(frame)

    async def write_audio_frame(self, frame):
        turns[-1]["audio"] += frame.audio
        if len(turns[0]["audio"]) >= float(seconds) * 48000:
            enough.set()
        self.until = max(self.until, time.monotonic() - 0.1) + len(frame.audio) / 48000
        await asyncio.sleep(self.until - time.monotonic())
        return True


class Transcript(FrameProcessor):
    """Where the assistant's context aggregator would be."""

    async def process_frame(self, frame, direction):
        await super().process_frame(frame, direction)
        if isinstance(frame, frames.TTSTextFrame):
            turns[-1]["words"].append(frame.text)
        elif isinstance(frame, frames.BotStoppedSpeakingFrame):
            stopped.set()
        await self.push_frame(frame, direction)


class Conversation(FrameProcessor):
    """In place of the language model and the user."""

    async def process_frame(self, frame, direction):
        await super().process_frame(frame, direction)
        await self.push_frame(frame, direction)
        if isinstance(frame, frames.StartFrame):
            self.create_task(self.converse())

    async def answer(self, text):
        await self.push_frame(frames.LLMFullResponseStartFrame())
        for word in text.split():
            await self.push_frame(frames.LLMTextFrame(f"{word} "))
        await self.push_frame(frames.LLMFullResponseEndFrame())

    async def converse(self):
        await self.answer(first)
        await enough.wait()
        await self.push_frame(frames.InterruptionFrame())
        await stopped.wait()
        await asyncio.sleep(1)  # for any word or audio that comes too late
        stopped.clear()
        turns.append({"words": [], "audio": b""})
        await self.answer(second)
        await stopped.wait()
        await self.push_frame(frames.EndWorkerFrame())


async def main():
    settings = ElevenLabsTTSService.Settings(voice=voice)
    tts = Service(
        url=url.replace("http", "ws", 1), api_key="unused", settings=settings, stop_frame_timeout_s=60
    )
    speaker = Loudspeaker(TransportParams(audio_out_enabled=True, audio_out_sample_rate=24000))
    pipeline = Pipeline([Conversation(), tts, speaker, Transcript()])
    down, up = await run_test(pipeline, frames_to_send=[], send_end_frame=False, start_timeout=60)
    assert not [frame for frame in (*down, *up) if isinstance(frame, frames.ErrorFrame)]


asyncio.run(main())
print(json.dumps([[" ".join(turn["words"]), base64.b64encode(turn["audio"]).decode()] for turn in turns]))
