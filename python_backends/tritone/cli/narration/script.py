"""What there is to speak in a file of any kind: a book, subtitles or rows."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from tritone.cli import inputs
from tritone.cli.narration import parts, plain, rows, subtitles
from tritone.cli.narration.document import Document
from tritone.cli.narration.messages import log
from tritone.cli.narration.parts import Part
from tritone.text.resolve import Resolver
from tritone_client.errors import InvalidArgument


class Script(NamedTuple):
    """Each part's `text` is one request. A part with a `row` may have its own language, in `row.options`."""

    document: Document  # for subtitles and rows, it has only `left_out`
    parts: list[Part]

    def recut(self, spoken: Collection[str]) -> "Script":
        """A book's parts, cut so that these texts of an earlier run stay whole."""
        return self._replace(parts=parts.split(self.document, spoken)) if self.document.chapters else self


def read(text: str | None, file: Path | None, encoding: str | None = None, footnotes: bool = True) -> Script:
    """The script of `file`, or else of `text`."""
    if file is None:
        return _of_book(plain.read(text or ""), footnotes)
    suffix = file.suffix.lower()
    is_listing = suffix in (*subtitles.SUFFIXES, *rows.SUFFIXES)
    content = inputs.text(file, encoding) if is_listing else inputs.content(file, encoding)
    if isinstance(content, Document):
        return _of_book(content, footnotes)
    try:
        if suffix in rows.SUFFIXES:
            return _of_rows(content, suffix)
        if is_listing or subtitles.OPENING.match(content):
            return _of_subtitles(content)
        return _of_book(plain.read_file(content), footnotes)
    except InvalidArgument as error:
        raise InvalidArgument(f"cannot read {file}: {error}") from None


def load(text: str | None, file: Path | None, encoding: str | None, footnotes: bool) -> Script:
    """As `read`, for a command: it says what was left out, and refuses a script with no parts."""
    found = read(text, file, encoding, footnotes)
    document = found.document
    for message in document.left_out:
        log(message)
    if not found.parts:
        is_blank = not (document.left_out or any(chapter.paragraphs for chapter in document.chapters))
        raise InvalidArgument("text is empty" if is_blank else "text has nothing to say")
    return found


def _of_book(document: Document, footnotes: bool) -> Script:
    document = document if footnotes else document.without_footnotes()
    pieces = parts.split(document)
    if pieces:
        (resolver := Resolver()).resolve(pieces[-1].text)  # each part begins with what is still open
        if resolver.hides:
            document.left_out.append(f"Left out: all after {resolver.reopened()}, which is never closed")
    return Script(document, pieces)


def _of_subtitles(content: str) -> Script:
    pieces = [
        Part(plain.with_named_tags_escaped(cue.text), 0, None if number else "", cue)
        for number, cue in enumerate(subtitles.read(content))
    ]
    return Script(Document([]), pieces)


def _of_rows(content: str, suffix: str) -> Script:
    found, left_out = rows.read(content, suffix)
    pieces = []
    for row in found:
        document = plain.read_file(row.text)
        left_out += [f"Line {row.line}: {message}" for message in document.left_out]
        for number, part in enumerate(parts.split(document)):
            pause, chapter = (part.pause, None) if number else (parts.CHAPTER_PAUSE, row.name)
            pieces.append(Part(part.text, pause, chapter, row=row))
    return Script(Document([], left_out=left_out), pieces)
