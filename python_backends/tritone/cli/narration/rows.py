"""CSV and JSON Lines files, whose rows each become an audio file."""

import csv
import io
import itertools
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from tritone.cli.narration import names
from tritone.cli.narration.document import MAX_BYTES, has_words
from tritone_client.errors import InvalidArgument

_JSON_SUFFIXES = (".jsonl", ".ndjson")
SUFFIXES = (".csv", ".tsv", *_JSON_SUFFIXES)

_IDS = ("id", "filename", "file", "name")  # the first of these that is a column names the files
_OPTIONS = {"language": str, "instruction": str, "seed": int, "speed": float, "temperature": float}
_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
_HEADER_WITHIN = 50  # rows
_AUDIO_SUFFIX = re.compile(r"\.(?:wav|flac|mp3|opus|m4b)$", re.IGNORECASE)
_BETWEEN_VALUES = re.compile(r"[\s,\[\]]*")  # so a JSON array of rows is read too

_Record = tuple[int, dict[str, str]]  # its first line, and its cells by column


class Row(NamedTuple):
    name: str  # of its audio file, without the extension
    line: int
    text: str
    voice: str
    options: dict[str, Any]


def read(text: str, suffix: str) -> tuple[list[Row], list[str]]:
    """The rows, and messages about what was left out."""
    records = _json_records(text) if suffix in _JSON_SUFFIXES else _csv_records(text)
    rows: dict[str, Row] = {}
    unused: dict[str, None] = {}
    silent = []
    for number, (line, cells) in enumerate((each for each in records if any(each[1].values())), 1):
        column = next((name for name in _IDS if name in cells), "")
        unused |= dict.fromkeys(name for name in cells if name not in (column, "text", "voice", *_OPTIONS))
        if not has_words(cells.get("text", "")):
            silent.append(line)
            continue
        name = names.safe(_AUDIO_SUFFIX.sub("", cells.get(column, ""))) or f"{number:04}"
        options = {each: _option(each, cells[each], line) for each in _OPTIONS if cells.get(each)}
        row = Row(name, line, cells["text"], cells.get("voice", ""), options)
        # Many file systems ignore case.
        if (first := rows.setdefault(unicodedata.normalize("NFC", name).casefold(), row)) is not row:
            raise InvalidArgument(f"lines {first.line} and {line} would both be the file {name!r}")
    left_out = [f"Columns left out: {_listed(map(repr, unused))}"] if unused else []
    if silent:
        left_out.append(f"Rows left out, which have no `text` to say: line {_listed(map(str, silent))}")
    return list(rows.values()), left_out


def _csv_records(text: str) -> Iterator[_Record]:
    csv.field_size_limit(MAX_BYTES)
    delimiter, skipped = _find_header(text)
    lines = itertools.islice(io.StringIO(text), skipped, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        header = _columns(next(reader), line)
        line = skipped + reader.line_num + 1
        for cells in reader:
            pairs = [
                (name, cell.strip()) for name, cell in itertools.zip_longest(header, cells, fillvalue="")
            ]
            last = max(at for at, name in enumerate(header) if name)
            if any(cell for _, cell in pairs[last + 1 :]):
                raise InvalidArgument(
                    f"line {line} has more cells than the header: put a text with {delimiter!r} in quotes"
                )
            if [cell.lower() for _, cell in pairs] != [name for name, _ in pairs]:  # a repeated header
                yield line, {name: cell for name, cell in pairs if name}
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InvalidArgument(
            f'the row on line {line} has a stray quotation mark ({error}): in a quoted cell, write it as ""'
        ) from None


def _find_header(text: str) -> tuple[str, int]:
    """The delimiter, and how many lines, such as a title, stand above the header."""
    for number, line in enumerate(itertools.islice(io.StringIO(text), _HEADER_WITHIN)):
        for delimiter in _NO_DELIMITER + _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if "text" in (cell.strip().lower() for cell in cells):
                return delimiter, number
    raise InvalidArgument("it needs a header row with a column called `text`, such as: id,text")


def _json_records(text: str) -> Iterator[_Record]:
    decoder = json.JSONDecoder(strict=False, parse_int=str, parse_float=str, parse_constant=_constant)
    line, start, end = 1, 0, 0
    while (between := _BETWEEN_VALUES.match(text, end)) and between.end() < len(text):
        line, start = line + text.count("\n", start, between.end()), between.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except (json.JSONDecodeError, RecursionError) as error:
            cause = getattr(error, "msg", "it is nested too deeply")
            raise InvalidArgument(f"the row on line {line} is not JSON: {cause}") from None
        if not isinstance(value, dict):
            raise InvalidArgument(f'line {line} is not an object, such as {{"id": "a", "text": "Hello."}}')
        cells = dict(zip(_columns(value, line), value.values(), strict=True))
        for name in (*_IDS, "text", "voice", *_OPTIONS):
            if not isinstance(cells.get(name), str | None):
                raise InvalidArgument(f"`{name}` on line {line} must be a string or a number")
        yield (
            line,
            {name: cell.strip() if isinstance(cell, str) else "" for name, cell in cells.items() if name},
        )


def _constant(name: str) -> str | None:
    """pandas writes an empty cell as NaN."""
    return None if name == "NaN" else name


def _columns(header: Iterable[str], line: int) -> list[str]:
    columns = [name.strip().lower() for name in header]
    for name in (*_IDS, "text", "voice", *_OPTIONS):
        if columns.count(name) > 1:
            raise InvalidArgument(f"line {line} names `{name}` twice")
    return columns


def _option(name: str, cell: str, line: int) -> Any:
    kind = _OPTIONS[name]
    if kind is str:
        return cell
    try:  # no speed or temperature is in the thousands, so their comma is a decimal one
        return kind(cell.replace(",", ".") if kind is float else re.sub(r"[.,]00?$", "", cell))
    except ValueError:
        needed = "a whole number" if kind is int else "a number"
        raise InvalidArgument(f"`{name}` on line {line} must be {needed}: {cell[:40]!r}") from None


def _listed(items: Iterable[str]) -> str:
    first = list(itertools.islice(items, 11))
    return ", ".join(first[:10]) + " and more" * (len(first) > 10)
