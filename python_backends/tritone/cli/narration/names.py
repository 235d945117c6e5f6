"""File names made from users' text."""

import re

from tritone.audio.encode import printable

_LONGEST = 180  # bytes, which leaves room for a number and the extensions
_UNSAFE = re.compile(r'[/\\:*?"<>|]')
_WINDOWS_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", re.IGNORECASE)


def safe(text: str) -> str:
    """One visible name within a folder, on any system. It can be empty."""
    name = _UNSAFE.sub("_", printable(text)).encode()[:_LONGEST].decode(errors="ignore").strip(". ")
    return f"_{name}" if _WINDOWS_DEVICE.match(name) else name
