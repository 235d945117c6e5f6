"""A text as segments. The language model reads numbers and symbols itself, so nothing is spelt out."""

import bisect
import itertools
import re
from collections.abc import Iterator

from tritone.core.errors import InvalidArgumentError, NotFoundError, quoted
from tritone.text import markup
from tritone.text.markup import Passage
from tritone.text.split import cut
from tritone.text.tags import Style
from tritone.text.types import Segment, no_segments

CHINESE = re.compile("[\u4e00-\u9fff]")
# In characters. Each is about half a minute of speech, well within the minute that is decoded at once.
_LIMIT, _CHINESE_LIMIT = 400, 130
_ABBREVIATION = re.compile(r"\b([A-Z][a-z]{1,3}|vs)\.")  # perhaps, as in "Dr. Lee", so no place to cut


def segments(text: str) -> list[Segment]:
    return list(itertools.chain.from_iterable(in_steps(text)))


def in_steps(text: str) -> Iterator[list[Segment]]:
    """Nothing until the last step. A long text's caller can do other work between them, or give up."""
    passages, last_pause = yield from markup.in_steps(text)
    found: list[Segment] = []
    for passage in passages:
        for number, segment in enumerate(_spoken(passage)):
            if found and not number:
                found[-1] = found[-1]._replace(pause=passage.pause_before)
            found.append(segment if found else segment._replace(pause_before=passage.pause_before))
            yield []
    if not found:
        raise no_segments(text)
    yield [*found[:-1], found[-1]._replace(pause=last_pause)]


def _spoken(passage: Passage) -> Iterator[Segment]:
    _check(passage.style)
    text, said, written, done = passage.text, "", [(0, 0)], 0  # places in `said`, and the same in `text`
    if passage.spans:
        from tritone.text import say_as  # which loads the number rules

        pieces, length = [], 0
        for start, end, words in say_as.replacements(passage, "zh" if CHINESE.search(text) else "en"):
            pieces += [text[done:start], words]
            length, done = length + start - done + len(words), end
            written += [(length - len(words), start), (length, end)]
        said = "".join(pieces)
    said += text[done:]
    places, origins = zip(*written, (len(said), len(text)), strict=True)
    for start, end in itertools.pairwise(_cuts(said)):
        if any(map(str.isalnum, part := said[start:end].strip())):
            first, last = (_origin(at, places, origins) for at in (start, end))
            yield Segment(part, text[first:last].strip().replace("\n", " "))


def _origin(at: int, places: tuple[int, ...], origins: tuple[int, ...]) -> int:
    before = bisect.bisect_right(places, at) - 1
    return min(origins[before] + at - places[before], origins[min(before + 1, len(origins) - 1)])


def _check(style: Style) -> None:
    if style.voice:
        raise NotFoundError(
            f"<voice name={quoted(style.voice)}> is not one of MiMo-Audio's, which has no named voices; "
            "send a recording as reference_audio, or describe a voice in instruction"
        )
    if style.rate != 1:
        raise InvalidArgumentError("MiMo-Audio takes no <prosody rate>; ask for another pace in instruction")
    if re.split("[-_]", style.language.lower())[0] not in ("", "en", "zh"):
        raise InvalidArgumentError(
            f"xml:lang {quoted(style.language)} is not supported by MiMo-Audio; use en or zh"
        )


def _cuts(text: str) -> list[int]:
    shape, cuts = _ABBREVIATION.sub(r"\1x", text.rstrip().replace("\n", " ")), [0]
    while (start := cuts[-1]) < len(shape):
        chinese = len(CHINESE.findall(text, start, start + _LIMIT)) > _CHINESE_LIMIT // 2
        cuts.append(cut(shape, shape, start, _CHINESE_LIMIT if chinese else _LIMIT))
    return cuts
