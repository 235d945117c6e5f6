"""The gateway under Pipecat's XTTS service."""

import subprocess

import pytest

from support import environment
from support.gateway import TEXT, gateway_to, pcm

PIPECAT = """
import asyncio, sys
import aiohttp
from pipecat.frames.frames import ErrorFrame, TTSAudioRawFrame, TTSSpeakFrame
from pipecat.services.xtts.tts import XTTSService
from pipecat.tests.utils import run_test

async def main(url, key, voice, text):
    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {key}"}) as session:
        settings = XTTSService.Settings(voice=voice)
        tts = XTTSService(base_url=url, aiohttp_session=session, sample_rate=24000, settings=settings)
        down, up = await run_test(tts, frames_to_send=[TTSSpeakFrame(text)])
    assert not [frame for frame in (*down, *up) if isinstance(frame, ErrorFrame)], (down, up)
    sys.stdout.buffer.write(b"".join(frame.audio for frame in down if isinstance(frame, TTSAudioRawFrame)))

asyncio.run(main(*sys.argv[1:]))
"""
FIXED = {"seed": 1, "min_tokens": 20, "max_tokens": 20, "language": "en"}


@pytest.fixture(scope="module")
def locked(server):
    with gateway_to(server.address.grpc_url, key="sesame") as gateway:
        yield gateway


def test_pipecats_xtts_service(locked, client):
    command = [environment("pipecat"), "-c", PIPECAT, locked.url, "sesame", client.voices()[1].name, TEXT]
    result = subprocess.run(command, capture_output=True, check=False)
    assert result.returncode == 0, result.stderr.decode()[-3000:]
    samples, ours = pcm(result.stdout), client.speak(TEXT, **FIXED).samples
    assert len(samples) >= 1024  # Pipecat sends no seed, so only the kind of sound can be compared
    assert samples.std() == pytest.approx(ours.std(), rel=0.5)
