"""Sample rate, loudness and tempo, by FFmpeg's filters. Audio passes in blocks of 16-bit mono samples."""

import contextlib
import functools
import itertools
import math
import tempfile
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tritone.cli.narration.messages import log

_BLOCK_BYTES = 1 << 16
_TOLERANCE, _NOTICEABLE = 0.2, 1.0  # dB
_MOST_PASSES = 6
_MOST_MAKE_UP = 12.0  # dB of gain to make up for the limiter, past which it only distorts
_LEAST_SLOPE = 0.1  # dB of level for each dB of gain
_SILENT = -70.0
_GATE_SECONDS = 0.4  # LUFS are measured over windows of this length

_Filter = tuple[str, str]  # its name and its arguments


class Level(NamedTuple):
    decibels: float
    unit: str  # "LUFS" or "dB RMS"
    peak: float = -1.5  # the limiter's ceiling, which leaves room for a lossy codec's overshoot


class Mastering(NamedTuple):
    sample_rate: int = 0  # 0 keeps the model's
    kilobits: int = 0  # a second; 0 is the format's own
    level: Level | None = None
    lead_in: float = 0  # seconds of silence
    tail: float = 0


def mastered(blocks: Iterable[bytes], rate: int, mastering: Mastering, output: Path) -> Iterator[bytes]:
    """A level needs the whole recording, which then waits in a nameless file beside `output`."""
    new_rate, level = mastering.sample_rate or rate, mastering.level
    resample = [("aformat", "dbl"), ("aresample", str(new_rate))]
    if level is None:
        yield from blocks if new_rate == rate else _filtered(blocks, rate, resample)
        return
    with tempfile.TemporaryFile(dir=output.parent) as spool:
        spool.writelines(blocks)

        def stored() -> Iterator[bytes]:
            spool.seek(0)
            return iter(functools.partial(spool.read, _BLOCK_BYTES), b"")

        def with_gain(decibels: float) -> Iterator[bytes]:
            limiter = ("alimiter", f"limit={10 ** (level.peak / 20)}:level=0:latency=1")
            return _filtered(
                stored(), rate, [*resample, ("volume", f"{decibels}dB:precision=double"), limiter]
            )

        gain, found = 0.0, _measure(stored(), rate, level.unit)
        if found > _SILENT:
            gain = level.decibels - found
            most, slope, before = gain + _MOST_MAKE_UP, 1.0, None
            # The limiter takes back some of any gain, so the result is measured and the gain corrected.
            for left in reversed(range(_MOST_PASSES)):
                found = _measure(with_gain(gain), new_rate, level.unit)
                if abs(level.decibels - found) <= _TOLERANCE or gain == most or not left:
                    break
                if before:
                    slope = max((found - before[1]) / (gain - before[0]), _LEAST_SLOPE)
                before, gain = (gain, found), min(gain + (level.decibels - found) / slope, most)
        if abs(level.decibels - found) > _NOTICEABLE:
            log(f"{output} is at {found:.1f} {level.unit}: it has too little speech for {level.decibels:g}.")
        yield from with_gain(gain)


def faster(pcm: bytes, rate: int, tempo: float) -> bytes:
    """The pitch stays."""
    return b"".join(_filtered([pcm], rate, [("atempo", str(tempo))]))


def _measure(blocks: Iterable[bytes], rate: int, unit: str) -> float:
    if unit == "LUFS":
        found, padded = _SILENT, itertools.chain(blocks, [bytes(2 * round(_GATE_SECONDS * rate))])
        for frames in _frames(padded, rate, [("ebur128", "metadata=1")]):
            for frame in frames[-2:]:  # the very last can be too short to have a reading
                found = float(frame.metadata.get("lavfi.r128.I", found))
        return found
    energy, count = 0.0, 0
    for block in blocks:
        samples = np.frombuffer(block, "<i2") / 32768
        energy, count = energy + float(np.square(samples).sum()), count + len(samples)
    return 10 * math.log10(energy / count) if energy else -math.inf


def _filtered(blocks: Iterable[bytes], rate: int, filters: list[_Filter]) -> Iterator[bytes]:
    for frames in _frames(blocks, rate, [*filters, ("aformat", "s16")]):
        if frames:
            yield b"".join(frame.to_ndarray().tobytes() for frame in frames)


def _frames(blocks: Iterable[bytes], rate: int, filters: list[_Filter]) -> Iterator[list[Any]]:
    """What comes out of the filters for each block, and at the end."""
    import av

    graph, base = av.filter.Graph(), Fraction(1, rate)
    source = graph.add_abuffer(sample_rate=rate, format="s16", layout="mono", time_base=base)
    graph.link_nodes(source, *(graph.add(*each) for each in filters), graph.add("abuffersink")).configure()
    samples = 0
    # A filter's every buffer is as large as its largest frame, and some hold many.
    short = (block[at : at + _BLOCK_BYTES] for block in blocks for at in range(0, len(block), _BLOCK_BYTES))
    for block in itertools.chain(short, [None]):
        frame = None
        if block:
            frame = av.AudioFrame.from_ndarray(np.frombuffer(block, "<i2")[None], format="s16", layout="mono")
            frame.sample_rate, frame.time_base, frame.pts = rate, base, samples
            samples += frame.samples
        graph.push(frame)
        frames = []
        with contextlib.suppress(av.BlockingIOError, av.EOFError):
            while True:
                frames.append(graph.pull())
        yield frames
