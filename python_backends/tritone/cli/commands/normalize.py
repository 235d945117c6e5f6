"""Print a text's segments as they will be spoken, one a line."""

import argparse
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from tritone.cli import inputs
from tritone.cli.narration import script
from tritone.cli.narration.parts import Part
from tritone.core.errors import InvalidArgumentError, NothingToSayError
from tritone_client.errors import InvalidArgument, TritoneError


class _Default(str):
    """Unlike the same code on the command line, it gives way to a book's own language."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_text_arguments(parser, "any file that `speak` takes")
    parser.add_argument(
        "--language", metavar="L", default=_Default("en"), help="a code, or auto (a book's own, or else en)"
    )
    parser.add_argument("--pronunciations", type=Path, metavar="FILE", help="lines of `written = spoken`")
    parser.add_argument("--skip-footnotes", action="store_true", help="leave out footnotes and endnotes")
    parser.add_argument("--json", action="store_true", help='print {"chapters": [...], "segments": [...]}')


def run(args: argparse.Namespace) -> int:
    if str(args.file) == str(args.pronunciations) == "-":
        raise InvalidArgument("standard input can hold the text or the pronunciations, not both")
    pieces, language = _requests(args)
    try:
        readings = list(_readings(args, pieces, language))
    except ModuleNotFoundError as error:
        raise TritoneError(f"{error.name} is not installed: install Tritone's `server` extra") from None
    titles = [part.chapter for part in pieces if part.chapter]
    lines = (
        [json.dumps({"chapters": titles, "segments": readings}, ensure_ascii=False)]
        if args.json
        else readings
    )
    try:
        sys.stdout.buffer.write("".join(f"{line}\n" for line in lines).encode())
        sys.stdout.buffer.flush()
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0


def _requests(args: argparse.Namespace) -> tuple[list[Part], str]:
    """A file is read as `speak` reads it. A text on the command line is one request, as from any client."""
    if args.file is None:
        try:
            args.text.encode()
        except UnicodeEncodeError:
            raise InvalidArgument("text is not UTF-8") from None
        return [Part(args.text, 0, None)], args.language
    document, pieces = script.load(None, args.file, args.encoding, footnotes=not args.skip_footnotes)
    if document.language and isinstance(args.language, _Default):
        return pieces, document.language
    return pieces, args.language


def _readings(args: argparse.Namespace, pieces: list[Part], language: str) -> Iterator[str]:
    from tritone.text import pronunciation, segments

    listed = (
        pronunciation.parse(inputs.text(args.pronunciations, args.encoding)) if args.pronunciations else None
    )
    for part in pieces:
        try:
            code = segments.language_of(
                part.text, part.row.options.get("language", language) if part.row else language
            )
            yield from (segment.reading.lower() for segment in segments.segments(part.text, code, listed))
        except InvalidArgumentError as error:
            if isinstance(error, NothingToSayError) and len(pieces) > 1 and not part.row:
                continue  # as `speak` does
            if not part.row:
                raise
            raise InvalidArgument(f"the row on line {part.row.line}: {error}") from None
