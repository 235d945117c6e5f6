"""Turns streamed text into segments, each time that a clause is complete."""

import asyncio

from tritone.core import tensors
from tritone.core.errors import NothingToSayError
from tritone.serving.steps import SpeechSteps
from tritone.text import has_speech, languages, markup, pronunciation
from tritone.text.incremental import ClauseSplitter
from tritone.text.types import Segment

SHORT_TEXT = 1000  # characters; working on a longer one in the event loop would hold up other requests


class IncrementalSegmenter:
    def __init__(self, steps: SpeechSteps) -> None:
        pronunciation.of_request(steps.inputs)  # a bad listing or language is refused before any text comes
        self._language = languages.code_of(tensors.string(steps.inputs, "language", "en"))
        self._steps = steps
        self._clauses = ClauseSplitter(self._language)
        self._wordless = ""  # markup and space, which wait for the words after them
        self._started = self._spoken = self._paused = False
        self.closing_pause = 0.0  # from a <break> that came after the last segment was returned

    async def feed(self, piece: str, last: bool) -> list[Segment]:
        whole, self._started = last and not self._started, True
        if whole:
            return await self._segments(piece)
        # Only what is sure to be quick runs in the event loop.
        quick = self._language == "en" and len(piece) <= SHORT_TEXT
        text = self._cut(piece, last) if quick else await asyncio.to_thread(self._cut, piece, last)
        if last and not text:
            if not self._spoken:
                return await self._segments(self._wordless)  # which raises the same error as for a whole text
            self.closing_pause = markup.passages(self._wordless[-SHORT_TEXT:])[1]
        try:
            segments = await self._segments(text) if text else []
        except NothingToSayError:
            if last and not self._spoken:
                raise
            return []  # the pronunciations left no word
        if segments:
            if self._spoken and not (self._paused or segments[0].pause_before):
                segments[0] = segments[0]._replace(pause_before=_opening_pause(text))
            self._spoken, self._paused = True, segments[-1].pause > 0
        return segments

    def _cut(self, piece: str, last: bool) -> str:
        """The text that is now complete, or "" if it has no words."""
        text = self._clauses.feed(piece) + (self._clauses.close() if last else "")
        if not has_speech(text):
            self._wordless += text
            return ""
        text, self._wordless = self._wordless + text, ""
        return text

    async def _segments(self, text: str) -> list[Segment]:
        given = {"text": tensors.of_strings([text])}
        if self._clauses.language in self._steps.languages:  # for `auto`, as detected so far
            given["language"] = tensors.of_strings([self._clauses.language])
        return await self._steps.split(self._steps.inputs | given)


def _opening_pause(text: str) -> float:
    """The pause that there would be between an earlier word and this text."""
    (earlier, *later), _ = markup.passages(f"a {text[:SHORT_TEXT]}")
    return later[0].pause_before if later and not has_speech(earlier.text[1:]) else 0.0
