"""A text as segments, for a language model that reads numbers and symbols itself: nothing is spelt out."""

import bisect
import itertools
import re
from collections.abc import Callable, Iterator, Mapping

from tritone.text import markup
from tritone.text.characters import HANGUL, UNSPACED
from tritone.text.markup import Passage
from tritone.text.pronunciation import Pronunciations
from tritone.text.reading import Replacement
from tritone.text.split import cut
from tritone.text.types import Segment, no_segments

# In characters. Each is about half a minute of speech.
_LIMIT, _SYLLABIC_LIMIT = 400, 130
_SYLLABIC = re.compile(f"[{UNSPACED}{HANGUL}]")
_ABBREVIATION = re.compile(r"\b([A-Z][a-z]{1,3}|vs)\.")  # perhaps, as in "Dr. Lee", so no place to cut


def in_steps(
    text: str, language_of: Callable[[Passage], str], pronunciations: Mapping[str, str] | None = None
) -> Iterator[list[Segment]]:
    """Nothing until the last step. A long text's caller can do other work between them, or give up.

    `language_of` gives the code by which a passage's <say-as> is read. It refuses what the model cannot say.
    """
    listed = Pronunciations(pronunciations, len(text)) if pronunciations else None
    passages, last_pause = yield from markup.in_steps(text)
    found: list[Segment] = []
    for passage in passages:
        for number, segment in enumerate(
            _spoken(passage, _replacements(passage, language_of(passage), listed))
        ):
            if found and not number:
                found[-1] = found[-1]._replace(pause=passage.pause_before)
            found.append(segment if found else segment._replace(pause_before=passage.pause_before))
            yield []
    if not found:
        raise no_segments(text)
    yield [*found[:-1], found[-1]._replace(pause=last_pause)]


def _replacements(passage: Passage, code: str, listed: Pronunciations | None) -> list[Replacement]:
    given: list[Replacement] = []
    if passage.spans:
        from tritone.text import say_as  # which loads the number rules

        given += say_as.replacements(passage, code)
    return sorted(listed.find(passage.text, given)) if listed else given


def _spoken(passage: Passage, replacements: list[Replacement]) -> Iterator[Segment]:
    text, (voice, language, _) = passage.text, passage.style
    pieces, length, done, written = [], 0, 0, [(0, 0)]  # places in what is said, and the same in `text`
    for start, end, words in replacements:
        pieces += [text[done:start], words]
        length, done = length + start - done + len(words), end
        written += [(length - len(words), start), (length, end)]
    said = "".join(pieces) + text[done:]
    places, origins = zip(*written, (len(said), len(text)), strict=True)
    for start, end in itertools.pairwise(_cuts(said)):
        if any(map(str.isalnum, part := said[start:end].strip())):
            first, last = (_origin(at, places, origins) for at in (start, end))
            yield Segment(part, text[first:last].strip().replace("\n", " "), voice=voice, language=language)


def _origin(at: int, places: tuple[int, ...], origins: tuple[int, ...]) -> int:
    before = bisect.bisect_right(places, at) - 1
    return min(origins[before] + at - places[before], origins[min(before + 1, len(origins) - 1)])


def _cuts(text: str) -> list[int]:
    shape, cuts = _ABBREVIATION.sub(r"\1x", text.rstrip().replace("\n", " ")), [0]
    while (start := cuts[-1]) < len(shape):
        syllabic = len(_SYLLABIC.findall(text, start, start + _LIMIT)) > _SYLLABIC_LIMIT // 2
        cuts.append(cut(shape, shape, start, _SYLLABIC_LIMIT if syllabic else _LIMIT))
    return cuts
