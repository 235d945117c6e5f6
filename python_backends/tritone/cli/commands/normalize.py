"""Print a text's segments as they will be spoken, one a line."""

import argparse
import os
import sys
from pathlib import Path

from tritone.cli import inputs
from tritone_client.errors import InvalidArgument, TritoneError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_text_arguments(parser, "a text file")
    parser.add_argument("--language", metavar="L", default="en", help="a language's code, or auto (en)")
    parser.add_argument("--pronunciations", type=Path, metavar="FILE", help="lines of `written = spoken`")


def run(args: argparse.Namespace) -> int:
    from tritone.text import pronunciation, segments

    text = args.text if args.file is None else inputs.text(args.file, args.encoding)
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InvalidArgument("text is not UTF-8") from None
    listed = (
        pronunciation.parse(inputs.text(args.pronunciations, args.encoding)) if args.pronunciations else None
    )
    try:
        found = segments.segments(text, segments.language_of(text, args.language), listed)
    except ModuleNotFoundError as error:
        raise TritoneError(f"{error.name} is not installed: install Tritone's `server` extra") from None
    try:
        sys.stdout.buffer.write("".join(f"{segment.reading.lower()}\n" for segment in found).encode())
        sys.stdout.buffer.flush()
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0
