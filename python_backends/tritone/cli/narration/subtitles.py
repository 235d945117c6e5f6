"""SRT and WebVTT files as texts to speak, each at its time."""

import itertools
import math
import re
from typing import NamedTuple

from tritone.cli.narration.document import has_words, one_line
from tritone_client.errors import InvalidArgument

SUFFIXES = (".srt", ".vtt")
_LATEST_HOURS = 24

_TIME = r"(?:(\d{1,4}):)?([0-5]?\d):([0-5]?\d)(?:[,.](\d{1,3}))?"
_TIMING = re.compile(rf"{_TIME}\s*-->\s*{_TIME}(?:\s.*)?")
# Of subtitles on standard input, or saved as .txt
OPENING = re.compile(rf"\s*+(?:WEBVTT\s|(?:\d++\s++)?{_TIME}\s*+-->\s*+{_TIME})")
_LIKE_TIMING = re.compile(r"[-\d:,.\s]*\d:\d[\d:,.\s]*[-–—]+ ?>|-->")
_VTT_COMMENT = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)(?:\s|$)")
_STYLING = re.compile(
    r"<rt\b[^<>]*+>[^<>]*+|</?(?:[biusc]|v|font|lang|ruby|rt)(?:[.\s][^<>]*+)?>|<[\d:.]++>|\{\\[^{}]*+\}",
    re.IGNORECASE,
)
_SPACING = re.compile(r"<br ?/?>|\\[Nh]|^[-–] ?(?=\D)")  # a dash starts each speaker's line


class Cue(NamedTuple):
    start: float
    end: float
    text: str
    until: float = math.inf  # the next cue's start


def read(text: str) -> list[Cue]:
    """The cues that have words, in the order of their times."""
    lines = [line.strip() for line in text.split("\n")]
    is_vtt = text.lstrip().startswith("WEBVTT")
    found: list[tuple[float, float, list[str]]] = []
    in_comment = False
    for at, line in enumerate(lines):
        opens_block = at == 0 or not lines[at - 1]
        if timing := _TIMING.fullmatch(line):
            found.append((*_times(timing, at + 1), []))
            in_comment = False
        elif is_vtt and opens_block and _VTT_COMMENT.match(line):
            in_comment = True
        elif in_comment or not line:
            in_comment = in_comment and bool(line)
        elif _LIKE_TIMING.match(line):
            raise InvalidArgument(f"line {at + 1} is not like 00:01:02,500 --> 00:01:04,000: {line[:60]!r}")
        elif _is_label(lines, at, is_vtt and opens_block):
            continue
        elif found:
            found[-1][2].append(_SPACING.sub(" ", _STYLING.sub("", line)))
        else:
            raise InvalidArgument(f"line {at + 1} has text before any cue's times: {line[:60]!r}")
    cues = [Cue(start, end, one_line(" ".join(texts))) for start, end, texts in found]
    cues = sorted((cue for cue in cues if has_words(cue.text)), key=lambda cue: cue.start)
    return [cue._replace(until=following.start) for cue, following in itertools.pairwise(cues)] + cues[-1:]


def _is_label(lines: list[str], at: int, may_be_named: bool) -> bool:
    """Whether the line numbers or names the cue that follows it."""
    if not (may_be_named or lines[at].isdecimal()):
        return False
    following = lines[at + 1 : at + 3]
    if following and not following[0] and lines[at].isdecimal() and not (at and lines[at - 1]):
        del following[0]  # some files have a blank line after every line
    return bool(following and _LIKE_TIMING.match(following[0]))


def _times(timing: re.Match[str], line: int) -> tuple[float, float]:
    start, end = (
        int(hours or 0) * 3600 + int(minutes) * 60 + int(seconds) + float(f"0.{fraction or 0}")
        for hours, minutes, seconds, fraction in (timing.groups()[:4], timing.groups()[4:])
    )
    if end < start:
        raise InvalidArgument(f"the cue on line {line} ends before it starts")
    if end > _LATEST_HOURS * 3600:
        raise InvalidArgument(f"the cue on line {line} is past the limit of {_LATEST_HOURS} hours")
    return start, end
