"""A LiveKit agent that is interrupted as it speaks, and then speaks again. It joins no room.

Arguments: URL VOICE FIRST SECOND SECONDS. It prints each turn's transcript and played audio as JSON.
"""

import asyncio
import base64
import json
import sys
import time

import aiohttp
from livekit.agents import Agent, AgentSession
from livekit.agents.voice import TranscriptSynchronizer, io
from livekit.plugins import elevenlabs

url, voice, first, second, seconds = sys.argv[1:]
played = []


class Loudspeaker(io.AudioOutput):
    def __init__(self):
        super().__init__(
            label="test", capabilities=io.AudioOutputCapabilities(pause=False), sample_rate=24000
        )
        self.audio, self.began, self.playing, self.end = b"", 0, asyncio.Event(), None

    async def capture_frame(self, frame):
        await super().capture_frame(frame)
        self.audio += bytes(frame.data)

    def flush(self):
        """Plays only now that it has all the audio, so that a slow machine leaves no gap in it."""
        super().flush()
        if self.audio and not self.end:
            self.began = time.time()
            self.on_playback_started(created_at=self.began)
            self.playing.set()
            self.end = asyncio.get_running_loop().call_later(len(self.audio) / 48000, self.finish, False)

    def clear_buffer(self):
        if self.end:
            self.end.cancel()
        self.finish(True)

    def finish(self, interrupted):
        if self.audio:
            played.append(self.audio[: 2 * round((time.time() - self.began) * 24000)])
            self.audio, self.end = b"", None
            self.on_playback_finished(playback_position=len(played[-1]) / 48000, interrupted=interrupted)


async def main():
    async with aiohttp.ClientSession() as http:
        tts = elevenlabs.TTS(base_url=f"{url}/v1", api_key="unused", voice_id=voice, http_session=http)
        assert voice in [each.id for each in await tts.list_voices()]
        assert (await tts.synthesize(second).collect()).duration > 0.5  # over HTTP
        # No detector of speech, turns or interruptions, since some of them call LiveKit's cloud.
        manual = {"turn_detection": "manual", "interruption": {"mode": "vad"}}
        session = AgentSession(tts=tts, vad=None, turn_handling=manual, use_tts_aligned_transcript=True)
        speaker = Loudspeaker()
        both = TranscriptSynchronizer(next_in_chain_audio=speaker, next_in_chain_text=None)
        session.output.audio, session.output.transcription = both.audio_output, both.text_output
        await session.start(Agent(instructions=""), record=False)
        speech = session.say(first)
        await speaker.playing.wait()
        await asyncio.sleep(float(seconds))
        await speech.interrupt()
        await session.say(second)
        texts = [item.text_content for item in session.history.items if item.type == "message"]
        await session.aclose()
        await tts.aclose()
    print(
        json.dumps(
            [[text, base64.b64encode(audio).decode()] for text, audio in zip(texts, played, strict=True)]
        )
    )


asyncio.run(main())
