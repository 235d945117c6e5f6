"""How many segments a server makes of a text."""

import re

from tritone.text import markup
from tritone.text.split import cut

_SHORT = re.compile(r"[A-Za-z ,.'?!-]{0,140}")  # within the limit of any language in this script
_AS_WRITTEN = {
    "mimo": 400,
    "qwen3": 400,
}  # families that spell nothing out, and the most characters in a segment


def count(text: str, model: str, language: str) -> int:
    if _SHORT.fullmatch(text):
        return 1
    if (limit := _AS_WRITTEN.get(model.removesuffix("_stream"))) is None:
        from tritone.text.segments import language_of, segments  # slow to import

        return len(segments(text, language_of(text, language)))
    found = 0
    for each in markup.passages(text)[0]:
        passage, start = each.text.strip(), 0
        while start < len(passage):
            start, found = cut(passage, passage, start, limit), found + 1
    return max(found, 1)
