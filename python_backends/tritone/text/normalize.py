"""From a passage as people write it to lower-case words and punctuation."""

from functools import cache

from tritone.text import languages
from tritone.text.characters import unstyled
from tritone.text.pronunciation import Pronunciations
from tritone.text.reading import Reading, Replacement, Stage, assemble, replacements
from tritone.text.rules import abbreviations, addresses, numbers, symbols


def read(passage: str, code: str, pronunciations: Pronunciations | None = None) -> Reading:
    language, text = languages.load(code), unstyled(passage)
    chosen = pronunciations.find(text) if pronunciations else []
    spoken = {words: read(words, code).text for words in {entry.words for entry in chosen}}
    fixed = [Replacement(start, end, spoken[words]) for start, end, words in chosen]
    found = replacements(text, _stages(code), fixed)
    found = [Replacement(start, end, language.lowered(words)) for start, end, words in found]
    return assemble(text, found, language.spaced, language.dotless)


@cache
def _stages(code: str) -> list[Stage]:
    language = languages.load(code)
    return [stage for kind in (addresses, numbers, abbreviations, symbols) for stage in kind.stages(language)]
