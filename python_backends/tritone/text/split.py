"""Choosing where to cut a reading into segments."""

import re

from tritone.text.characters import CLOSERS, HANGUL, UNSPACED

_WIDE = f"{UNSPACED}{HANGUL}"
_CLOSED = f"[{CLOSERS}]{{0,3}}+"
_WIDE_CLOSED = "[”’）」』》】]{0,3}+(?=[^。！？，、；：])"
# From the best place to cut to the worst. Each matches as far as its last place in a window.
_BOUNDARIES = [
    re.compile(f"(?s).*(?:{boundary})")
    for boundary in (
        rf"(?:(?<!\b\w)\.|[!?…؟।॥]){_CLOSED}(?= [^a-zß-ÿа-я»])|[。！？]{_WIDE_CLOSED}",  # a sentence
        rf"(?:(?<!\b\w)\.|[!?…,;:،؛—–)]){_CLOSED}(?= [^»])|[，、；：]{_WIDE_CLOSED}|—(?=\w)",  # a clause
        r"[^ «](?= [^!?;:»])",  # a word; French has a space before these marks
        "[\u3041-\u3096](?=[\0\u30a1-\u30fa\u4e00-\u9fff])",  # a Japanese word with its ending
        rf"[^ ](?= )|[{_WIDE}](?=[\w\0])|[\w\0](?=[{UNSPACED}])|[-/,;:.!?，。、](?=[\w\0])",
    )
]


def cut(text: str, shape: str, start: int, limit: int) -> int:
    """Where the segment that begins at `start` ends. It holds as many whole sentences as fit in `limit`.

    Sentences are packed because XTTS tends to invent speech after a short text. Only a word or a number
    that is longer than `limit` is ever broken.
    """
    stop = start + limit
    if len(text) <= stop:
        return len(text)
    for boundary in _BOUNDARIES:
        # A place is known by the two characters that follow it.
        match = boundary.match(shape, start, stop + 2)
        if match and match.end() > stop:
            match = boundary.match(shape, start, stop + 1)
        if match and match.end() <= stop:
            return match.end()
    space = text.rfind(" ", start + 1, stop + 1)
    return space if space > 0 else stop
