"""A text as segments. The language model reads numbers and symbols itself, so nothing is spelt out."""

import re

from tritone.text import markup
from tritone.text.split import cut
from tritone.text.types import Segment, no_segments

CHINESE = re.compile("[\u4e00-\u9fff]")
# In characters. Each is about half a minute of speech, well within the minute that is decoded at once.
_LIMIT, _CHINESE_LIMIT = 400, 130
_ABBREVIATION = re.compile(r"\b([A-Z][a-z]{1,3}|vs)\.")  # perhaps, as in "Dr. Lee", so no place to cut


def segments(text: str) -> list[Segment]:
    passages, last_pause = markup.passages(text)
    found: list[Segment] = []
    for passage, pause in passages:
        first, *rest = (Segment(part, part.replace("\n", " ")) for part in _parts(passage.strip()))
        if found:
            found[-1] = found[-1]._replace(pause=pause)
        found += [first._replace(pause_before=0.0 if found else pause), *rest]
    if not found:
        raise no_segments(text)
    found[-1] = found[-1]._replace(pause=last_pause)
    return found


def _parts(passage: str) -> list[str]:
    shape, parts, start = _ABBREVIATION.sub(r"\1x", passage.replace("\n", " ")), [], 0
    while start < len(passage):
        chinese = len(CHINESE.findall(passage, start, start + _LIMIT)) > _CHINESE_LIMIT // 2
        end = cut(shape, shape, start, _CHINESE_LIMIT if chinese else _LIMIT)
        parts.append(passage[start:end].strip())
        start = end
    return [part for part in parts if any(map(str.isalnum, part))]
