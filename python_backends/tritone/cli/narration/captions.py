"""SRT and WebVTT files."""

import html
import re
from pathlib import Path
from typing import BinaryIO

from tritone.cli.narration import cues
from tritone.cli.narration.progress import Speech
from tritone_client.errors import InvalidArgument

# SRT has no escapes. An invisible word joiner keeps a player from taking these for a tag or a time.
_SRT_MARKUP = re.compile(r"<(?=/?[A-Za-z])|\{(?=\\)|--(?=>)")


def check(path: Path) -> None:
    if path.suffix.lower() not in (".srt", ".vtt"):
        raise InvalidArgument(f"the captions' name must end in .srt or .vtt: {path}")


class Captions:
    def __init__(self, file: BinaryIO, suffix: str) -> None:
        self._file, self._vtt, self._cues = file, suffix.lower() == ".vtt", 0
        if self._vtt:
            file.write(b"WEBVTT\n\n")

    def add(self, speech: Speech, at: float, scale: float = 1) -> None:
        """`speech` is heard from `at` seconds, and lasts `scale` times its own length."""
        for segment in speech.segments:
            for text, start, end in cues.cut(segment, speech.words):
                self._cues += 1
                text = html.escape(text, quote=False) if self._vtt else _SRT_MARKUP.sub("\\g<0>\u2060", text)
                times = " --> ".join(self._time(at + scale * seconds) for seconds in (start, end))
                self._file.write(f"{self._cues}\n{times}\n{text}\n\n".encode())

    def _time(self, seconds: float) -> str:
        whole, thousandths = divmod(round(seconds * 1000), 1000)
        point = "." if self._vtt else ","
        return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{point}{thousandths:03}"
