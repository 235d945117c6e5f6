"""Text that arrives in pieces, released a clause at a time."""

import re
from collections.abc import Collection

from tritone.text import languages
from tritone.text.characters import CLOSERS, LETTER, UNSPACED, cleaned
from tritone.text.detect import detect
from tritone.text.markup import has_speech, untagged
from tritone.text.normalize import read
from tritone.text.resolve import CITATION, Resolver, is_unfinished
from tritone.text.segments import code_of

# Characters. A shorter clause waits for more, since XTTS tends to invent speech after a short text. Once
# the first audio is out, whole sentences sound better than clauses.
_FIRST_CLAUSE, _LATER_CLAUSE = 12, 80
_DETECTED = 200
_MAX_BUFFERED = 500  # without punctuation
_LONGEST_MARKUP = 2000  # a tag or a formula that is longer is cut like any text
_CONTEXT = 40
_MARKS_TRIED = 4  # for each piece

_CLOSED = rf"[*_{CLOSERS}]{{0,4}}+(?:{CITATION}){{0,9}}+(?=\s|</)"
_MARK = re.compile(
    rf"(?P<sentence>[.!?…؟।॥]{_CLOSED}|[。！？][”’）」』]*+|(?<=</s>)|(?=</p>)"
    r"|(?<=\S)(?=[ \t\r]{0,8}\n[ \t\r]{0,8}\n))"
    rf"|[,;:،؛—]{_CLOSED}|[，、；]"
)
_CONFIRMS_END = re.compile(r"[\s。！？，、；>]")  # only these show that a clause has ended
_ENTITY = re.compile(r"&#?\w{1,8};?\Z")
# An initial, or a list's number.
_NEVER_LAST = re.compile(rf"(?:(?<![\w'’]){LETTER}|(?:^|\n) *[0-9]{{1,3}})\.\Z")
_NEXT_WORD = re.compile(r"\s+\S+(?=\s)")
_BETWEEN_WORDS = re.compile(rf"(?s).*(?:{LETTER}{{3}}(?=\s+{LETTER}{{3}})|[{UNSPACED}](?=[{UNSPACED}]))")


class ClauseSplitter:
    """What comes out is what went in, with its markup resolved, cut only where the reading stays the same.

    The space at a cut goes with what follows, so a clause that opens a paragraph begins with its blank line.
    """

    def __init__(self, language: str, available: Collection[str] | None = None) -> None:
        self.language = code_of(language, available)  # for `auto`, that of the text so far
        self._available = available or languages.LIMITS
        self._detecting = self.language == languages.AUTO
        self._resolver = Resolver()
        self._sample = self._buffer = ""
        self._searched = 0  # no place before this in the buffer can end a clause
        self._started = False

    def feed(self, piece: str) -> str:
        """The text that is complete now, or ""."""
        self._buffer += piece
        confirmed = _CONFIRMS_END.search(piece)
        return self._take((self._last_end() if confirmed else 0) or self._forced_end())

    def close(self) -> str:
        return self._take(len(self._buffer))

    def open_tags(self) -> str:
        """The SSML that still applies to whatever comes out next."""
        return self._resolver.elements.reopened()

    def _take(self, end: int) -> str:
        if not end:
            return ""
        opening, ready = self.open_tags(), self._resolver.resolve(self._buffer[:end])
        self._buffer, self._searched = self._buffer[end:], 0
        if (self._detecting or not self._started) and has_speech(ready):
            self._started = True
            if self._detecting:
                self._sample += untagged(opening + ready)
                self.language = self._detected()
                self._detecting = len(self._sample) < _DETECTED
        return ready

    def _detected(self) -> str:
        """Text after a tag may be hidden, or in a language of its own."""
        ahead = "" if self._resolver.hides or self._resolver.elements.style.language else self._buffer
        return detect(self._sample + ahead.partition("<")[0], self._available)

    def _last_end(self) -> int:
        buffer = self._buffer
        marks = list(_MARK.finditer(buffer, max(self._searched, len(buffer) - _MAX_BUFFERED)))
        # A mark is in doubt until the word after it is complete.
        self._searched = max(len(buffer) - _CONTEXT, len(buffer.rstrip().rpartition(" ")[0]) - 6, 0)
        shortest = _LATER_CLAUSE if self._started else _FIRST_CLAUSE
        for mark in reversed(marks[-_MARKS_TRIED:]):
            end = mark.end()
            long_enough = mark["sentence"] is not None or end >= shortest
            if long_enough and not self._in_markup(end) and (not mark[0] or self._ends_reading(mark)):
                return end if has_speech(buffer[:end]) or "<" in buffer[:end] else 0
        return 0

    def _forced_end(self) -> int:
        buffer = self._buffer
        if len(buffer) <= _MAX_BUFFERED:
            return 0
        place = _BETWEEN_WORDS.match(buffer, len(buffer) - _MAX_BUFFERED)
        if place and not self._in_markup(place.end()):
            return place.end()
        if len(buffer) <= (_LONGEST_MARKUP if self._in_markup(len(buffer)) else 2 * _MAX_BUFFERED):
            return 0
        end = max(buffer.rfind(" ", -_MAX_BUFFERED), 0)
        return end if end and not self._in_markup(end) else len(buffer)

    def _in_markup(self, end: int) -> bool:
        before = self._buffer[max(end - _LONGEST_MARKUP, 0) : end]
        return is_unfinished(before) or bool(_ENTITY.search(before[-10:]))

    def _ends_reading(self, mark: re.Match[str]) -> bool:
        """A full stop may belong to an abbreviation or an ordinal, and a comma to a date."""
        before = self._buffer[max(mark.start() - _CONTEXT, 0) : mark.start() + 1]
        if before[-1] not in ".," or (before[-1] == "," and not before[-2:-1].isdigit()):
            return True
        if _NEVER_LAST.search(before):
            return False
        code = self._detected() if self._detecting else self.language
        left = _reading(before, code)
        following = _NEXT_WORD.match(self._buffer, mark.end(), mark.end() + _CONTEXT)
        # Until the next word is here, try the kinds of word that could change the reading.
        rights = (
            [following[0]] if following else [" 2000", " Name", " word", f" {languages.load(code).months[0]}"]
        )
        return left.endswith(before[-1]) and all(
            _reading(before + right, code).startswith(f"{left} ") for right in rights
        )


def _reading(text: str, code: str) -> str:
    return read(" ".join(cleaned(text).split()), code).text
