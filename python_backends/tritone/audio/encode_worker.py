"""An audio encoder in a process of its own. Threads would queue for the GIL at every frame."""

import contextlib
import os
import pickle
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from fractions import Fraction
from typing import Any, NamedTuple, cast

from tritone.core.errors import TritoneError

# Its bytes, timestamp and duration, and the side data that trims a stream's ends.
Packet = tuple[bytes, int, int, bytes]


class Codec(NamedTuple):
    name: str
    sample_format: str
    bit_rate: int
    sample_rate: int
    source_rate: int
    options: dict[str, str]


class Worker:
    def __init__(self, codec: Codec) -> None:
        self._codec, self._thread = codec, ThreadPoolExecutor(1)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,  # Ctrl-C is for the owner. The worker ends when its input does.
        )

    def submit(self, pcm: bytes, last: bool) -> Future[list[Packet]]:
        """The next 16-bit samples of a stream. After its `last`, a new stream starts, at timestamp 0."""
        return self._thread.submit(self._exchange, pcm, last)

    def close(self) -> None:
        self._process.kill()
        self._thread.shutdown(cancel_futures=True)
        with contextlib.suppress(OSError), self._process:  # closes its pipes, and waits
            pass

    def _exchange(self, pcm: bytes, last: bool) -> list[Packet]:
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump((tuple(self._codec), pcm, last), self._process.stdin)
            self._process.stdin.flush()
            return list(pickle.load(self._process.stdout))
        except (OSError, EOFError, pickle.UnpicklingError):
            raise TritoneError(f"an audio encoder stopped with status {self._process.wait()}") from None


class _Encoder:
    def __init__(self, codec: Codec) -> None:
        import av

        self._frame, self._rate, self._samples = av.AudioFrame, codec.source_rate, 0
        self._context = cast(Any, av.CodecContext.create(codec.name, "w"))
        self._context.layout, self._context.format = "mono", codec.sample_format
        self._context.bit_rate, self._context.sample_rate = codec.bit_rate, codec.sample_rate
        self._context.time_base, self._context.options = Fraction(1, codec.sample_rate), dict(codec.options)

    def encode(self, pcm: bytes, last: bool) -> list[Packet]:
        packets = []
        if pcm:
            frame = self._frame("s16", "mono", len(pcm) // 2)
            memoryview(frame.planes[0])[: len(pcm)] = pcm
            frame.sample_rate, frame.time_base, frame.pts = self._rate, Fraction(1, self._rate), self._samples
            self._samples += frame.samples
            packets += self._context.encode(frame)
        if last:
            packets += self._context.encode(None)
        return [(bytes(each), each.pts, each.duration, _trim(each)) for each in packets]


def _trim(packet: Any) -> bytes:
    return bytes(packet.get_sidedata("skip_samples")) if packet.has_sidedata("skip_samples") else b""


def _serve() -> None:
    encoder = None
    with contextlib.suppress(EOFError, pickle.UnpicklingError, BrokenPipeError):  # the owner has gone
        while True:
            codec, pcm, last = pickle.load(sys.stdin.buffer)
            encoder = encoder or _Encoder(Codec(*codec))
            pickle.dump(encoder.encode(pcm, last), sys.stdout.buffer)
            sys.stdout.buffer.flush()
            encoder = None if last else encoder
    os._exit(0)  # without another try at flushing a broken pipe


if __name__ == "__main__":
    _serve()
