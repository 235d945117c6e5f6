"""Pipecat's and LiveKit's own ElevenLabs plugins, on nano. Whisper says what was played."""

import base64
import json
import subprocess

import numpy as np
import pytest

from support import ROOT, environment, serving
from support.gateway import gateway_to, pcm
from tritone.cli.bench.wer import Transcriber
from tritone_client import Audio, Client

pytestmark = pytest.mark.long  # they play in real time, which a busy machine would upset

FIRST = (
    "The weather is warm today. We will eat outside in the garden. "
    "Please close the window before you leave. Where did you put the yellow bicycle?"
)
SECOND = "Good morning, how are you?"


@pytest.fixture(scope="module")
def url():
    with serving("nano", lean=True) as server, gateway_to(server.address.grpc_url) as gateway:
        with Client(server.address.grpc_url) as client:  # the first request chooses the heads
            assert client.speak(SECOND, word_timestamps=True).word_alignment == "attention"
        yield gateway.url


@pytest.fixture(scope="module")
def whisper():
    return Transcriber("openai/whisper-base")


@pytest.mark.parametrize("seconds", [2.6, 5.2])
@pytest.mark.parametrize("framework", ["pipecat", "livekit"])
def test_an_interrupted_transcript_ends_within_a_word_of_what_was_played(url, whisper, framework, seconds):
    program = ROOT / "tests/support" / framework / "interrupted.py"
    command = [environment(framework), program, url, "lj", FIRST, SECOND, str(seconds)]
    result = subprocess.run(command, capture_output=True, text=True, check=False, timeout=300)
    assert result.returncode == 0, result.stderr[-3000:]
    texts, played = zip(*json.loads(result.stdout), strict=True)
    heard = whisper.transcribe(
        [Audio(pcm(base64.b64decode(each)).astype(np.float32), 24000) for each in played]
    )
    print(f"{framework} at {seconds} s: transcript {texts}, heard {heard}")
    assert FIRST.startswith(texts[0].strip()) and 5 <= len(texts[0].split()) < len(FIRST.split()) - 3
    assert abs(len(texts[0].split()) - len(heard[0].split())) <= 1
    assert texts[1].split() == SECOND.split()
    assert whisper.score([SECOND], heard[1:])["word_error_rate"] <= 0.2
