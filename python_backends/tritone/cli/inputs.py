"""Texts and voices as people name them on a command line."""

import argparse
import codecs
import contextlib
import html
import re
import sys
import unicodedata
from pathlib import Path

from tritone.cli.narration import plain
from tritone.cli.narration.document import BREAK, HEADING, MAX_BYTES, Document, one_line
from tritone.text.characters import COLOUR_CODE
from tritone_client.errors import InvalidArgument

_AUDIO_SUFFIXES = {".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".webm"}
_MARKDOWN_SUFFIXES = {".md", ".markdown", ".mdown", ".mkd"}
_HTML_SUFFIXES = {".html", ".htm", ".xhtml"}
_ZIP = b"PK\x03\x04"
_OTHER_DOCUMENTS = {b"%PDF-": "a PDF file", b"{\\rtf": "an RTF file", _ZIP: "a zip file, as Word saves"}
_LINE_END = re.compile("\r\n?|[\v\x85\u2028]")
_NOT_TEXT = re.compile(rf"[\0\ufeff]|{COLOUR_CODE}")
_PAGE_END = re.compile("[\f\u2029]")


def add_text_arguments(parser: argparse.ArgumentParser, kinds: str = "text, Markdown, HTML or EPUB") -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("text", nargs="?", metavar="TEXT")
    source.add_argument("-f", "--file", type=Path, help=f"{kinds}; - is standard input")
    add_encoding_argument(parser)


def add_encoding_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--encoding",
        metavar="NAME",
        help="of the text files, such as cp1251 or shift_jis (Unicode, or else Windows-1252)",
    )


def text(path: Path, encoding: str | None = None) -> str:
    """A file's text, or standard input's for `-`, with Unix line ends."""
    return _decoded(_read(path), path, encoding)


def document(path: Path, encoding: str | None = None) -> Document:
    found = content(path, encoding)
    return plain.read_file(found) if isinstance(found, str) else found


def prose(path: Path, encoding: str | None = None) -> str:
    """A document's paragraphs without their markup. Plain text loses only what the eye cannot see."""
    if isinstance(found := content(path, encoding), str):
        return "\n".join(line.rstrip() for line in found.strip().replace("\xa0", " ").split("\n"))
    for message in found.left_out:
        print(message, file=sys.stderr)
    paragraphs = (paragraph for chapter in found.chapters for paragraph in chapter.paragraphs)
    texts = (one_line(BREAK.sub(" ", each.removeprefix(HEADING))) for each in paragraphs)
    return html.unescape("\n\n".join(filter(None, texts)))


def lines(path: Path, encoding: str | None) -> list[str]:
    """A file of texts, one a line."""
    if not (found := [line for line in text(path, encoding).splitlines() if line.strip()]):
        raise InvalidArgument(f"{path} has no text")
    return found


def voice(given: str) -> str | bytes:
    """A recording's bytes, or else a voice's name."""
    path = Path(given)
    is_file = path.is_file() or "/" in given or path.suffix.lower() in _AUDIO_SUFFIXES
    return path.read_bytes() if is_file else given


def voices(given: list[str]) -> str | list[bytes]:
    """What `--voice` says, however many times it was given."""
    if len(given) > 1:
        return [Path(name).read_bytes() for name in given]
    one = voice(given[0]) if given else ""
    return one if isinstance(one, str) else [one]


def content(path: Path, encoding: str | None) -> Document | str:
    """A file's document, or a `str` if it is plain text."""
    from tritone.cli.narration import epub
    from tritone.cli.narration.markup import markdown, page

    data, suffix = _read(path), path.suffix.lower()
    is_epub = suffix == ".epub" or (data.startswith(_ZIP) and b"META-INF/container.xml" in data)
    decoded = "" if is_epub else _decoded(data, path, encoding)
    try:
        if is_epub:
            return epub.read(data)
        if suffix in _MARKDOWN_SUFFIXES:
            return markdown.read_markdown(decoded)
        return page.read_html(decoded) if suffix in _HTML_SUFFIXES else decoded
    except InvalidArgument as error:
        raise InvalidArgument(f"cannot read {path}: {error}") from None


def _read(path: Path) -> bytes:
    with contextlib.nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
        data = file.read(len(_ZIP))
        limit = 16 * MAX_BYTES if data == _ZIP else MAX_BYTES  # a book's pictures take room
        data += file.read(limit)
    if len(data) > limit:
        raise InvalidArgument(f"{path} is over the limit of {limit >> 20} MiB")
    return data


def _decoded(data: bytes, path: Path, encoding: str | None) -> str:
    from bs4 import UnicodeDammit

    for start, kind in _OTHER_DOCUMENTS.items():
        if data.startswith(start):
            raise InvalidArgument(f"{path} is {kind}; save it as text, Markdown or EPUB")
    if data in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return ""  # UnicodeDammit takes an empty result for a failure
    if encoding:
        try:
            content = data.decode(encoding)
        except (UnicodeError, LookupError) as error:
            raise InvalidArgument(f"{path} cannot be read with --encoding {encoding}: {error}") from None
    else:
        # Statistical detectors misread a quarter or more of short Windows-1252 texts.
        found = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
        content, used = found.unicode_markup or "", found.original_encoding or "utf-8"
        if found.contains_replacement_characters or content.count("\0") > 1 + len(content) // 100:
            raise InvalidArgument(f"{path} is not text, or needs --encoding; or save it as UTF-8")
        if not used.startswith("utf-"):
            print(
                f"{path} is not UTF-8, so it is read as {used}. If it is not, give --encoding.",
                file=sys.stderr,
            )
    content = _PAGE_END.sub("\n\n", _LINE_END.sub("\n", content))
    return unicodedata.normalize("NFC", _NOT_TEXT.sub("", content))
