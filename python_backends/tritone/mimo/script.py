"""A text as segments. The language model reads numbers and symbols itself, so nothing is spelt out."""

import re
from typing import NamedTuple

from tritone.errors import InvalidArgumentError
from tritone.text import markup
from tritone.text.split import cut

CHINESE = re.compile("[\u4e00-\u9fff]")
# In characters. Each is about half a minute of speech, well within the minute that is decoded at once.
_LIMIT, _CHINESE_LIMIT = 400, 130
_ABBREVIATION = re.compile(r"\b([A-Z][a-z]{1,3}|vs)\.")  # perhaps, as in "Dr. Lee", so no place to cut


class Segment(NamedTuple):
    text: str = ""
    pause: float = 0.0
    pause_before: float = 0.0

    @property
    def written(self) -> str:
        return self.text.replace("\n", " ")


def segments(text: str) -> list[Segment]:
    passages, last_pause = markup.passages(text)
    found: list[Segment] = []
    for passage, pause in passages:
        first, *rest = _parts(passage.strip())
        if found:
            found[-1] = found[-1]._replace(pause=pause)
        found += [Segment(first, pause_before=0.0 if found else pause), *map(Segment, rest)]
    if not found:
        raise InvalidArgumentError("text has nothing to say" if text.strip() else "text is empty")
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
