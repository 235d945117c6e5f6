"""A long recording, encoded on every core as one gapless stream.

It is cut into runs on the codec's frame grid, each for a new encoder. Runs overlap, and the packets on
either side of a cut come from the run that it lies within. MP3's bit reservoir and Opus's prediction
tie a frame to those before it, so a cut is in digital silence, where they carry nothing over. AAC's
frames only overlap, so it can be cut anywhere.
"""

import math
import os
from collections import deque
from concurrent.futures import Future
from fractions import Fraction
from typing import BinaryIO, NamedTuple

from tritone.audio.encode import Encoded, Format
from tritone.audio.encode_cover import Picture
from tritone.audio.encode_worker import Codec, Packet, Worker

CODECS = ("aac", "libmp3lame", "libopus")

_RUN_SECONDS = 40  # a cut is looked for from here, to twice this
_SILENCE_SECONDS = 0.25  # on each side of a cut
_LEAD_SECONDS = 3  # a run starts this long before its cut, for its encoder's rate control to settle
_TAIL_SECONDS = 0.5  # and goes on after the next, for more than its encoder looks ahead
_MAX_WORKERS = 16
_JOBS_PER_WORKER = 3  # bounds the memory


class _Job(NamedTuple):
    worker: Worker
    packets: Future[list[Packet]]
    # In the codec's samples: where its encoder started, and the timestamps to keep.
    origin: int
    start: float
    stop: float


class ParallelEncoded(Encoded):
    """A short recording is encoded in this process."""

    def __init__(
        self,
        file: BinaryIO,
        kind: Format,
        rate: int,
        tags: dict[str, str],
        cover: Picture | None = None,
        workers: int | None = None,
    ) -> None:
        super().__init__(file, kind, rate, tags, cover)
        context = self._stream.codec_context
        self._codec = Codec(
            kind.codec, context.format.name, kind.bit_rate, context.sample_rate, rate, dict(context.options)
        )
        self._container.start_encoding()
        self._grid = Fraction(context.frame_size * rate, context.sample_rate).numerator
        self._lead = math.ceil(_LEAD_SECONDS * rate / self._grid) * self._grid
        self._tail = round(_TAIL_SECONDS * rate)
        self._most_workers = workers or min(_cores(), _MAX_WORKERS)
        self._workers: list[Worker] = []
        self._jobs: deque[_Job] = deque()
        self._pcm, self._at = bytearray(), 0  # what no worker has yet, and its first sample's number
        self._worker: Worker | None = None  # that of the current run
        self._origin, self._start = 0, -math.inf  # of the current run, as in `_Job`

    def write(self, pcm: bytes) -> None:
        self._pcm += pcm
        run = round(_RUN_SECONDS * self._rate)
        while len(self._pcm) // 2 >= 2 * run + self._tail + self._grid:
            if (cut := self._find_cut(run, 2 * run)) is None:
                self._submit(run, last=False)
                self._advance(run)
                continue
            stop = self._in_codec_samples(self._at + cut)
            self._submit(cut + self._tail, last=True, stop=stop)
            self._advance(cut - self._lead)
            self._worker, self._origin, self._start = None, self._in_codec_samples(self._at), stop

    def finish(self, chapters: list[tuple[str, int, int]]) -> None:
        if self._workers:
            self._submit(len(self._pcm) // 2, last=True)
            while self._jobs:
                self._mux_oldest()
        elif self._pcm:
            super().write(bytes(self._pcm))
        super().finish(chapters)

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        super().close()

    def _find_cut(self, first: int, last: int) -> int | None:
        margin = round(_SILENCE_SECONDS * self._rate)
        found = self._pcm.find(bytes(2 * (2 * margin + self._grid)), 2 * first, 2 * last)
        if found < 0 and self._codec.name != "aac":
            return None
        cut = first if found < 0 else found // 2 + margin
        return cut + -(self._at + cut) % self._grid

    def _submit(self, samples: int, last: bool, stop: float = math.inf) -> None:
        jobs = self._jobs
        while jobs and (jobs[0].packets.done() or len(jobs) >= _JOBS_PER_WORKER * self._most_workers):
            self._mux_oldest()
        worker = self._worker = self._worker or self._least_busy()
        packets = worker.submit(bytes(self._pcm[: 2 * samples]), last)
        jobs.append(_Job(worker, packets, self._origin, self._start, stop))

    def _least_busy(self) -> Worker:
        busy = [job.worker for job in self._jobs if not job.packets.done()]
        if len(self._workers) < self._most_workers and all(worker in busy for worker in self._workers):
            self._workers.append(Worker(self._codec))
        return min(self._workers, key=busy.count)

    def _mux_oldest(self) -> None:
        from av import packet as av_packet

        job, base = self._jobs.popleft(), Fraction(1, self._codec.sample_rate)
        for data, timestamp, duration, trim in job.packets.result():
            if job.start <= (timestamp := timestamp + job.origin) < job.stop:
                packet = av_packet.Packet(data)
                packet.stream, packet.time_base, packet.is_keyframe = self._stream, base, True
                packet.pts, packet.dts, packet.duration = timestamp, timestamp, duration
                if trim:
                    kind = av_packet.packet_sidedata_type_from_literal("skip_samples")
                    side_data = av_packet.PacketSideData(kind, len(trim))  # type: ignore[call-arg]
                    side_data.update(trim)
                    packet.set_sidedata(side_data)
                self._container.mux_one(packet)

    def _advance(self, samples: int) -> None:
        del self._pcm[: 2 * samples]
        self._at += samples

    def _in_codec_samples(self, samples: int) -> int:
        return samples * self._codec.sample_rate // self._rate


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
