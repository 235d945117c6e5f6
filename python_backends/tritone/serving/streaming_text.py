"""Speech from text that is still arriving."""

import asyncio
from collections.abc import Callable

from tritone.core.errors import InvalidArgumentError, TooLargeError
from tritone.serving import tracing
from tritone.serving.pipeline import Utterance
from tritone.serving.segmenter import IncrementalSegmenter
from tritone.serving.steps import SpeechSteps


class StreamingTextSession:
    """`write` takes the pieces, and `run` feeds them to `utterance`, which the caller enters and reads."""

    def __init__(self, steps: SpeechSteps, max_characters: int) -> None:
        self.utterance = Utterance(steps)
        self._steps, self._segmenter = steps, IncrementalSegmenter(steps)
        self._pieces = asyncio.Queue[tuple[str, bool, bool]]()
        self._limit, self._characters, self._closed = max_characters, 0, False

    def write(self, piece: str, last: bool, flush: bool = False) -> None:
        if piece and self._closed:
            raise InvalidArgumentError("text came after the last piece")
        self._characters += len(piece)
        if self._characters > self._limit:
            raise TooLargeError(
                f"text has {self._characters:,} characters; this model's limit is {self._limit:,}"
            )
        if (piece or last or flush) and not self._closed:
            self._pieces.put_nowait((piece, last, flush))
            self._closed = last

    async def run(self, on_text: Callable[[], None]) -> None:
        """Until the last piece. `on_text` is called whenever there is more to say."""
        with tracing.span("conditioning"):
            await self._steps.condition()  # while the first clause is still being written
        last = False
        while not last:
            piece, last, flush = await self._pieces.get()
            if segments := await self._segmenter.feed(piece, last, flush):
                on_text()
            self.utterance.add(segments, last, self._segmenter.closing_pause)
            await asyncio.sleep(0)  # a backlog of pieces must not hold up other requests
