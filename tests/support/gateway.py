"""A real gateway in a process of its own, and ways to read what it sends."""

import contextlib
import io
import json
import os
import subprocess
import sys
from typing import NamedTuple

import av
import numpy as np

TEXT = "Voilà, a test."
FIXED = {"seed": 1, "min_tokens": 12, "max_tokens": 12, "language": "en"}
SPEECH, VOICES = "/v1/audio/speech", "/v1/audio/voices"

_WITH_LIMITS = """
import functools, json, sys
from tritone.server.gateway import __main__ as command
command.Settings = functools.partial(command.Settings, **json.loads(sys.argv.pop(1)))
command.main()
"""


class Gateway(NamedTuple):
    url: str
    process: subprocess.Popen

    @property
    def port(self):
        return int(self.url.rpartition(":")[2])

    @property
    def socket_url(self):
        return f"ws://127.0.0.1:{self.port}{SPEECH}/stream"


@contextlib.contextmanager
def gateway_to(triton, *flags, key="", origins="", variables=None, **limits):
    """It must also stop cleanly, without ever having logged a traceback."""
    start = ["-c", _WITH_LIMITS, json.dumps(limits)] if limits else ["-m", "tritone.server.gateway"]
    with subprocess.Popen(
        [sys.executable, *start, f"--url={triton}", "--port=0", *flags],
        env=os.environ | {"TRITONE_API_KEY": key, "TRITONE_API_ORIGINS": origins} | (variables or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            yield Gateway(process.stdout.readline().split()[-1], process)
        finally:
            process.terminate()
            print(log := process.communicate()[0])
    assert process.returncode == 0
    assert "Traceback" not in log


def tell(websocket, kind, **fields):
    websocket.send(json.dumps({"type": kind, **fields}))


def pcm(data):
    return np.frombuffer(data, "<i2") / 32767


def decoded(data, kind):
    """The samples, their rate and the codec's name, by FFmpeg."""
    with av.open(
        io.BytesIO(data), "r", "mulaw" if kind == "mulaw" else None, {"sample_rate": "8000"}
    ) as file:
        to_float = av.AudioResampler("flt")
        frames = [part for frame in file.decode(audio=0) for part in to_float.resample(frame)]
        codec = file.streams.audio[0].codec_context.codec.canonical_name
    return np.concatenate([frame.to_ndarray()[0] for frame in frames]), frames[0].sample_rate, codec


def likeness(actual, expected):
    """The correlation at the best delay, since lossy codecs put silence first."""
    padded = np.pad(actual, (0, 2400))[: len(expected) + 2400]
    return np.correlate(padded, expected).max() / np.linalg.norm(actual) / np.linalg.norm(expected)
