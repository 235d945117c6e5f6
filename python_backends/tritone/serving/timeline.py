"""A request's audio timeline: its segments and pauses, and when playback would underrun."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tritone.core.tensors import Array
from tritone.serving.word_times import ATTENTION, PROPORTIONAL, WordTime, proportional
from tritone.text.types import Segment

_CHARACTERS_PER_SECOND = 15  # of speech, roughly


class SegmentTime(NamedTuple):
    """A segment as it was written, and when it is heard: in seconds, without its pauses."""

    text: str
    start: float
    end: float


class Chunk(NamedTuple):
    """A piece of a reply. A family's decoder sets all but `times` and `last`, which the pipeline does."""

    audio: Array = np.zeros(0, np.float32)
    text: str = ""  # what the model wrote since the chunk before, if it writes
    ends_segment: bool = False
    times: Sequence[SegmentTime] = ()  # of the segments that end in it
    last: bool = False
    # Those that end in it, if the decoder can tell. It counts from the segment's start, and `place` from the
    # request's. A segment's final chunk has an alignment only if the decoder has given all the words.
    words: Sequence[WordTime] = ()
    word_alignment: str = ""


class Timeline:
    def __init__(self, sample_rate: int, word_timestamps: bool = False) -> None:
        self.sample_rate, self._word_timestamps = sample_rate, word_timestamps
        self._words: list[WordTime] = []  # of the playing segment, that were sent
        self.samples = self.segments = self.characters = 0  # that were sent; the last two, of whole segments
        self.underrun_at = time.monotonic()  # when the client will have played them all
        self.segment_starts_at = self.underrun_at  # and when those of the whole segments
        self._began: int | None = None  # the sample at which the playing segment's speech began

    def place(self, segment: Segment, chunk: Chunk) -> Chunk:
        """Put the pauses around the playing segment's next chunk, and count it as sent."""
        rate, before, after = self.sample_rate, 0, 0
        if self._began is None:
            before = silence(segment.pause_before, rate)
            self._began = self.samples + before
        self.samples += before + len(chunk.audio)
        if self._word_timestamps:
            chunk = self._with_words(segment, chunk, self._began)
        if chunk.ends_segment:
            chunk = chunk._replace(
                times=[SegmentTime(segment.written, self._began / rate, self.samples / rate)]
            )
            after, self._began = silence(segment.pause, rate), None
            self.samples, self.segments = self.samples + after, self.segments + 1
        if before or after:
            chunk = chunk._replace(audio=np.pad(chunk.audio, (before, after)))
        self.underrun_at = max(self.underrun_at, time.monotonic()) + len(chunk.audio) / rate
        if chunk.ends_segment:
            self.characters, self.segment_starts_at = self.characters + length_of(segment), self.underrun_at
        return chunk

    def _with_words(self, segment: Segment, chunk: Chunk, began: int) -> Chunk:
        """Those that the decoder has not given by the segment's end are estimated."""
        rate, sent = self.sample_rate, len(self._words)
        for text, *edges in chunk.words:
            self._words.append(WordTime(text, *((began + round(edge * rate)) / rate for edge in edges)))
        if chunk.ends_segment and not chunk.word_alignment:
            start = self._words[-1].end if self._words else began / rate
            self._words += proportional(segment, len(self._words), start, self.samples / rate)
            chunk = chunk._replace(word_alignment=PROPORTIONAL)
        chunk = chunk._replace(words=self._words[sent:])
        if chunk.ends_segment:
            self._words = []
        return chunk


def joined(parts: Sequence[Chunk]) -> Chunk:
    """A whole reply. Its words count as estimates if any is one."""
    alignments = {part.word_alignment for part in parts if part.words}
    return Chunk(
        np.concatenate([part.audio for part in parts]),
        "".join(part.text for part in parts),
        times=[each for part in parts for each in part.times],
        last=True,
        words=[each for part in parts for each in part.words],
        word_alignment=PROPORTIONAL if PROPORTIONAL in alignments else ATTENTION,
    )


def length_of(segment: Segment) -> int:
    """In characters, with those that could have been spoken in its pauses."""
    return len(segment.reading) + int(_CHARACTERS_PER_SECOND * (segment.pause_before + segment.pause))


def silence(seconds: float, sample_rate: int) -> int:
    """The samples in a pause."""
    return round(seconds * sample_rate)
