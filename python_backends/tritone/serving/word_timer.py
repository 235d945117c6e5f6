"""An entry model's side of word times: which heads to ask the engine for, and their weights as times."""

import math
import sys
import time

import numpy as np

from tritone.core.errors import TritoneError
from tritone.core.tensors import Array, Tensors
from tritone.serving.alignment import LOOKAHEAD
from tritone.serving.shared_cache import SharedCache
from tritone.serving.stage import Call
from tritone.serving.word_times import WordTime
from tritone.text.types import Segment
from tritone.text.words import follow, written_words

_HEADS_KEPT_SECONDS = 10  # an operator can load the stage again, with others


class HeadsClient:
    """Asks a stage for the attention heads that follow the text."""

    def __init__(self, call: Call) -> None:
        self._call, self._failure, self._cache = call, "", SharedCache[Array](1)

    async def heads(self, given: Tensors) -> Array | None:
        """None if no head does, or the stage is not there. `given` goes with the question."""

        async def ask() -> Array:
            inputs = given | {"choose_heads": np.array([True])}
            return (await self._call(inputs, ["heads"]))["heads"].copy()

        try:
            heads = await self._cache.get(time.monotonic() // _HEADS_KEPT_SECONDS, ask)
            failure = "" if len(heads) else "no attention head of this checkpoint follows the text"
        except TritoneError as error:
            failure = str(error)
        if failure and failure != self._failure:
            print(f"Word times are proportional: {failure}", file=sys.stderr, flush=True)
        self._failure = failure
        return None if failure else heads


class WordTimer:
    """Gives each of one segment's words once, in seconds from the segment's start."""

    def __init__(
        self,
        segment: Segment,
        spelling: list[str],
        frames_per_token: float,
        samples_per_frame: int,
        sample_rate: int,
    ) -> None:
        """`spelling` has the letters of each text token. Frames are the vocoder's, for each audio token."""
        self._words, spans = written_words(segment)
        if (spelled := "".join(spelling)) != segment.reading:  # romanised, or lacking some characters
            spans = follow(spans, segment.reading, spelled)
        ends = np.cumsum([len(token) for token in spelling])
        # Each word's first token, and the first after it.
        first, after = np.searchsorted(ends, spans[:, 0], "right"), np.searchsorted(ends, spans[:, 1]) + 1
        after = np.where(spans[:, 0] < spans[:, 1], after, first)
        self._tokens = np.maximum.accumulate(np.stack([first, after], 1).ravel()).reshape(-1, 2)
        self._frames_per_token, self._samples_per_frame = frames_per_token, samples_per_frame
        self._sample_rate = sample_rate
        self._given, self._reached = 0, 0

    def settled_frames(self, tokens: int) -> int:
        """How much audio can be sent with every word that ends in it."""
        return math.ceil((tokens - LOOKAHEAD) * self._frames_per_token) - 1

    def take(self, alignment: Array, frames: int, finished: bool) -> list[WordTime]:
        """The words that end within the first `frames`. Once `finished`, those not reached end there too."""
        edges = np.searchsorted(alignment, self._tokens[self._given :]) * self._frames_per_token
        edges = np.rint(edges * self._samples_per_frame).astype(int)  # in samples
        if not finished:
            edges = edges[edges[:, 1] <= frames * self._samples_per_frame]
        if not len(edges):
            return []
        edges = edges.clip(self._reached, frames * self._samples_per_frame)
        words = self._words[self._given : self._given + len(edges)]
        self._given, self._reached = self._given + len(edges), edges[-1, 1]
        return list(map(WordTime, words, *(edges.T / self._sample_rate).tolist()))
