"""An entry model's side of word times: it asks `xtts_latents` for alignments, and turns them into times."""

import math
import sys
from typing import NamedTuple

import numpy as np

from tritone.core import tensors
from tritone.core.errors import TritoneError
from tritone.core.tensors import Array
from tritone.families.xtts.alignment import LOOKAHEAD
from tritone.families.xtts.frames import SAMPLES_PER_FRAME, Grid
from tritone.serving.batching import Batcher
from tritone.serving.stage import Call
from tritone.serving.word_times import WordTime
from tritone.text.types import Segment
from tritone.text.words import follow, written_words

CALLS = 2  # in flight: one is in transit while the other is computed
_TOKENS_PER_CALL = 16_384


class Spoken(NamedTuple):
    """A segment's tokens so far."""

    voice: Array
    text: Array
    audio: Array


class AlignmentClient:
    """Batches many requests' segments into one call."""

    def __init__(self, call: Call) -> None:
        self._call, self._failure = call, ""
        self._batcher = Batcher(self._align_batch, self._share, CALLS)

    async def align(self, spoken: Spoken, deadline: float) -> Array | None:
        """The text token of each audio token. None if no head follows the text, or the stage is not there."""
        return await self._batcher.submit(spoken, deadline)

    def _share(self, spoken: Spoken) -> float:
        return sum(map(len, spoken)) / _TOKENS_PER_CALL

    async def _align_batch(self, batch: list[Spoken], deadline: float) -> list[Array | None]:
        voices = {id(each.voice): each.voice for each in batch}  # requests share a cached voice's array
        index = {key: number for number, key in enumerate(voices)}
        inputs = {
            "align": np.array([True]),
            "gpt_cond_latent": np.concatenate(list(voices.values())),
            "voice_index": np.array([index[id(each.voice)] for each in batch], np.int32),
            "text_tokens": np.concatenate([each.text for each in batch]),
            "text_lengths": tensors.lengths_of(each.text for each in batch),
            "tokens": np.concatenate([each.audio for each in batch]).astype(np.int32),
            "lengths": tensors.lengths_of(each.audio for each in batch),
        }
        try:
            alignment = (await self._call(inputs, ["alignment"]))["alignment"]
            failure = "" if len(alignment) else "no attention head of this checkpoint follows the text"
        except TritoneError as error:
            failure = str(error)
        if failure and failure != self._failure:
            print(f"Word times are proportional: {failure}", file=sys.stderr, flush=True)
        self._failure = failure
        if failure:
            return [None] * len(batch)
        return list(np.split(alignment.copy(), np.cumsum(inputs["lengths"][:-1])))


class WordTimer:
    """Gives each of one segment's words once, in seconds from the segment's start."""

    def __init__(self, segment: Segment, spelling: list[str], grid: Grid, sample_rate: int) -> None:
        """`spelling` has the letters of each text token."""
        self._words, spans = written_words(segment)
        if (spelled := "".join(spelling)) != segment.reading:  # romanised, or lacking some characters
            spans = follow(spans, segment.reading, spelled)
        ends = np.cumsum([len(token) for token in spelling])
        # Each word's first token, and the first after it.
        first, after = np.searchsorted(ends, spans[:, 0], "right"), np.searchsorted(ends, spans[:, 1]) + 1
        after = np.where(spans[:, 0] < spans[:, 1], after, first)
        self._tokens = np.maximum.accumulate(np.stack([first, after], 1).ravel()).reshape(-1, 2)
        self._frames_per_token, self._sample_rate = grid.frames_per_token, sample_rate
        self._given, self._reached = 0, 0

    def settled_frames(self, tokens: int) -> int:
        """How much audio can be sent with every word that ends in it."""
        return math.ceil((tokens - LOOKAHEAD) * self._frames_per_token) - 1

    def take(self, alignment: Array, frames: int, finished: bool) -> list[WordTime]:
        """The words that end within the first `frames`. Once `finished`, those not reached end there too."""
        edges = np.searchsorted(alignment, self._tokens[self._given :]) * self._frames_per_token
        edges = np.rint(edges * SAMPLES_PER_FRAME).astype(int)  # in samples
        if not finished:
            edges = edges[edges[:, 1] <= frames * SAMPLES_PER_FRAME]
        if not len(edges):
            return []
        edges = edges.clip(self._reached, frames * SAMPLES_PER_FRAME)
        words = self._words[self._given : self._given + len(edges)]
        self._given, self._reached = self._given + len(edges), edges[-1, 1]
        return list(map(WordTime, words, *(edges.T / self._sample_rate).tolist()))
