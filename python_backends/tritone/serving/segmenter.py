"""Turns streamed text into segments, each time that a clause is complete."""

import asyncio
import re
from collections.abc import Iterator

from tritone.core import tensors
from tritone.core.errors import NothingToSayError
from tritone.serving import tracing
from tritone.serving.steps import SpeechSteps
from tritone.serving.text_work import in_turns
from tritone.text import has_speech, limits, markup, pronunciation
from tritone.text.incremental import ClauseSplitter
from tritone.text.types import Segment

SHORT_TEXT = 1000  # characters; working on a longer one in the event loop would hold up other requests
_STEP = 4000  # characters of a long piece
_CUT_TAG = re.compile(r"<[^<>]*+\Z")


class IncrementalSegmenter:
    def __init__(self, steps: SpeechSteps) -> None:
        pronunciation.of_request(steps.inputs)  # a bad listing or language is refused before any text comes
        self._steps = steps
        self._clauses = ClauseSplitter(
            tensors.string(steps.inputs, "language", "en"), steps.languages or None
        )
        self._english = self._clauses.language == "en"
        self._wordless: list[str] = []  # markup and space, which wait for the words after them
        self._open_tags = ""  # at the start of that
        self._started = self._spoken = self._paused = False
        self._voices = set[str]()  # of the whole speech
        self.closing_pause = 0.0  # from a <break> that came after the last segment was returned

    async def feed(self, piece: str, last: bool, flush: bool = False) -> list[Segment]:
        """`flush` takes what is buffered for a whole clause."""
        whole, self._started = last and not self._started, True
        if whole:
            return await self._segments(piece)
        open_tags, all_of_it = self._open_tags, last or flush
        # Only what is sure to be quick runs in the event loop.
        if len(piece) > SHORT_TEXT:
            text = "".join(await in_turns(self._cut_in_steps(piece, all_of_it)))
        else:
            text = (
                self._cut(piece, all_of_it)
                if self._english
                else await asyncio.to_thread(self._cut, piece, all_of_it)
            )
        if last and not (text or self._spoken):  # which raises the same error as for a whole text
            return await self._segments("".join(self._wordless))
        if last:
            self.closing_pause = markup.passages("".join(self._wordless)[-SHORT_TEXT:])[1]
        if not text:
            return []
        try:
            segments = await self._segments(open_tags + text)
        except NothingToSayError:
            if last and not self._spoken:
                raise
            return []  # the pronunciations left no word
        if self._spoken and not (self._paused or segments[0].pause_before):
            segments[0] = segments[0]._replace(pause_before=_opening_pause(text))
        self._spoken, self._paused = True, segments[-1].pause > 0
        self._voices.update(segment.voice for segment in segments)
        limits.check_voices(self._voices)
        return segments

    def _cut(self, piece: str, last: bool) -> str:
        """The text that is now complete, or "" if it has no words."""
        text = self._clauses.feed(piece) + (self._clauses.close() if last else "")
        if not has_speech(text):
            self._wordless += [text] * bool(text)
            return ""
        text, self._wordless = "".join(self._wordless) + text, []
        self._open_tags = self._clauses.open_tags()
        return text

    def _cut_in_steps(self, piece: str, last: bool) -> Iterator[list[str]]:
        for at in range(0, len(piece), _STEP):
            yield [self._cut(piece[at : at + _STEP], last and at + _STEP >= len(piece))]

    async def _segments(self, text: str) -> list[Segment]:
        given = {"text": tensors.of_strings([text])}
        if self._clauses.language in self._steps.languages:  # for `auto`, as detected so far
            given["language"] = tensors.of_strings([self._clauses.language])
        with tracing.span("text"):
            return await self._steps.split(self._steps.inputs | given)


def _opening_pause(text: str) -> float:
    """The pause that there would be between an earlier word and this text."""
    (earlier, *later), _ = markup.passages(f"a {_CUT_TAG.sub('', text[:SHORT_TEXT])}")
    return later[0].pause_before if later and not has_speech(earlier.text[1:]) else 0.0
