"""Roman numerals."""

import re

from tritone.text.languages.base import Language
from tritone.text.languages.notation import (
    ANY_ROMAN,
    ROMAN,
    WORD_END,
    WORD_START,
    text_after,
    text_before,
    value_of,
    word_set,
)
from tritone.text.reading import READ, Match, Rule, Stage

_UNAMBIGUOUS = re.compile(ROMAN)
_SMALL_WORDS = word_set("ci cd cm di div dix dl li mi mix ml mm vi")


def stages(language: Language) -> list[Stage]:
    def numbered(match: Match) -> str | None:
        """After a word such as "chapter", or as a heading."""
        numeral = match[1]
        word = language.numbering_word(match)
        if word and (word in language.chapters or _UNAMBIGUOUS.fullmatch(numeral)):
            return language.section(value_of(numeral), word) if language.is_numeral(match) else None
        return language.cardinal(value_of(numeral)) if _is_heading(match) else None

    def small(match: Match) -> str | None:
        word = language.numbering_word(match)
        if word not in language.chapters or match[1] in _SMALL_WORDS:
            return None
        return language.section(value_of(match[1]), word)

    def other(match: Match) -> str | None:
        """Short numerals from forty on, such as XL, are more often something else."""
        number = value_of(match[1])
        if number >= 40 and len(match[1]) < 3:
            return None
        return language.cardinal(number) if number >= 1000 else language.roman(number, match)

    def dash(match: Match) -> str | None:
        first = re.search(rf"\b{ROMAN}[eè]?$", text_before(match))
        rising = first and value_of(first[0].rstrip("eè")) < value_of(match[1])
        return language.until(match) if rising else None

    def range_end(match: Match) -> str | None:
        ranged = text_before(match, 1) == READ and text_before(match, 2)[0] == READ
        return language.cardinal(value_of(match[1])) if ranged and len(match[1]) > 1 else None

    rules = [
        Rule(rf"[-–](?<=[IVXLeè].)(?=({ROMAN})(?:e|ème)?\b)", dash),
        Rule(_alone(ANY_ROMAN), numbered),
        *language.numeral_rules(),
        Rule(_alone(ROMAN), other),
        Rule(_alone(ROMAN), range_end),
    ]
    return [
        Stage(re.compile("[IVXLCDM](?:(?![a-zß-ÿ])|(?<=[IVX])[eè]|[IVXLCDM])"), rules),
        Stage(
            re.compile(r" (?!did )[ivxlcdm]{2,15}+\b"),
            [Rule(_alone(f"(?=[a-z]{{2}}){ANY_ROMAN.lower()}"), small)],
        ),
    ]


def _alone(numeral: str) -> str:
    return rf"(?<![0-9.]){WORD_START}({numeral}){WORD_END}(?![0-9]|['’](?!s\b)|-[a-z])"


def _is_heading(match: Match) -> bool:
    """A line that is only a numeral, or a heading that begins with one and a mark."""
    numeral, after = match[1], text_after(match, 4)
    if text_before(match, 1) not in ("", "\n") or not (numeral == "L" or _UNAMBIGUOUS.fullmatch(numeral)):
        return False
    if re.match(r"\.?\n", after) or after == ".":
        return True
    if not after:
        return numeral not in ("I", "L", "XL", "XXX")
    titled = re.match(r"[.:)] |\.? ?[—–]", after) and match.string.endswith("\n")
    return bool(titled) and numeral != "L" and not re.match(r"\. \w\.", after)
