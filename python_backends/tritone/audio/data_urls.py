"""Recordings as data URLs, for callers who can send only JSON. No other URL is ever opened."""

import base64
import re

from tritone.core.errors import InvalidArgumentError

_FORM = "data:audio/wav;base64,..."
_SCHEME = re.compile(rb"\s{0,16}data:", re.IGNORECASE)
_HEADER = re.compile(rb"[^,]{0,1000};base64,", re.IGNORECASE)
# What people send in place of a data URL: another URL, a path, curl's @file, or bare base64.
_MISTAKE = re.compile(rb"[A-Za-z]{2,16}://|[/@][\w./]{4}|[A-Za-z0-9+/]{64}")
_SPACE = b" \t\r\n"
_STEP = 1 << 20  # decoding holds the GIL, so other threads get a turn after this many bytes


def is_text(item: bytes) -> bool:
    """Whether `recording` has anything to do. No audio format begins in these ways."""
    return bool(_SCHEME.match(item) or _MISTAKE.match(item))


def recording(item: bytes, name: str) -> bytes:
    """The file in a data URL, or `item` if it is a file already. Errors call it `name`."""
    if _MISTAKE.match(item):
        raise InvalidArgumentError(
            f"{name} is not audio, and no path or URL is opened; send a file's bytes, or {_FORM}"
        )
    if not _SCHEME.match(item):
        return item
    if not (header := _HEADER.match(item)):
        raise InvalidArgumentError(f"{name} is a data URL that is not in base64; write it as {_FORM}")
    steps = range(header.end(), len(item), _STEP)
    encoded = b"".join(item[start : start + _STEP].translate(None, _SPACE) for start in steps)
    try:
        parts = (encoded[start : start + _STEP] for start in range(0, len(encoded), _STEP))
        return b"".join(base64.b64decode(part, validate=True) for part in parts)
    except ValueError as error:
        raise InvalidArgumentError(f"{name} is a data URL whose base64 is damaged ({error})") from None
