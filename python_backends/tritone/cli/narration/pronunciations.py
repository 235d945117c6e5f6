"""Which of a list's pronunciations a text uses. Only those decide how it sounds."""

import copy
import html
import re

from tritone.text import pronunciation
from tritone.text.characters import UNSPACED, cleaned, unstyled

_MARKUP = re.compile(r"<[^<>]*+>|\]\([^()]*+\)|[*_`~\\\[\]]")
_WRAP = re.compile(f"(?<=[{UNSPACED}])\n(?=[{UNSPACED}])")  # Chinese and Japanese lines join with no space


class Pronunciations:
    def __init__(self, entries: dict[str, str]) -> None:
        self._finder = pronunciation.Pronunciations(entries) if entries else None

    def used_in(self, text: str) -> dict[str, str]:
        """As the text writes them. It is also searched without its markup, as the server does."""
        used: dict[str, str] = {}
        if self._finder:
            for form in dict.fromkeys(map(_plain, (text, _MARKUP.sub("", _WRAP.sub("", text))))):
                # A finder counts what it adds against the limit for one request.
                used |= {form[start:end]: words for start, end, words in copy.copy(self._finder).find(form)}
        return used


def _plain(text: str) -> str:
    return " ".join(unstyled(cleaned(html.unescape(text))).split())
