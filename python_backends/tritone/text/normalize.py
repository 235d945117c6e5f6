"""From a passage as people write it to lower-case words and punctuation."""

from collections.abc import Sequence
from functools import cache

from tritone.text import languages
from tritone.text.characters import unstyled
from tritone.text.languages.other import OtherLanguage
from tritone.text.pronunciation import Pronunciations
from tritone.text.reading import Reading, Replacement, Stage, assemble, replacements
from tritone.text.rules import abbreviations, addresses, numbers, roman, symbols


def read(
    passage: str, code: str, pronunciations: Pronunciations | None = None, given: Sequence[Replacement] = ()
) -> Reading:
    """What is `given`, as by SSML, goes before the pronunciations, and they before the rules."""
    language, text = languages.load(code), unstyled(passage)
    chosen = pronunciations.find(text, given) if pronunciations else given
    spoken = {words: read(words, code).text for words in {entry.words for entry in chosen}}
    fixed = [Replacement(start, end, spoken[words]) for start, end, words in chosen]
    found = replacements(text, _stages(code)[bool(numbers.NUMERIC.search(text))], fixed)
    found = [Replacement(start, end, language.lowered(words)) for start, end, words in found]
    return assemble(text, found, language.spaced, language.dotless)


@cache
def _stages(code: str) -> tuple[list[Stage], list[Stage]]:
    """For a text without numbers, and for one with them."""
    language = languages.load(code)
    if isinstance(language, OtherLanguage):
        return language.stages, language.stages
    first = addresses.stages(language)
    last = [*roman.stages(language), *abbreviations.stages(language), *symbols.stages(language)]
    return [*first, *numbers.wordy_stages(language), *last], [*first, *numbers.stages(language), *last]
