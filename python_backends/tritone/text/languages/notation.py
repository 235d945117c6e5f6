"""What the languages and the rules are written with: parts of patterns, tables and amounts."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import NamedTuple

from tritone.text.characters import LETTER
from tritone.text.reading import READ, Match

# Parts of patterns. Every repeat is bounded, so that no search is worse than linear.
END = r"(?![0-9]|[.,][0-9])"  # of a number
WORD_START, WORD_END = f"(?<!{LETTER})", f"(?!{LETTER})"
DAY = r"(?:[12][0-9]|3[01]|0?[1-9])"
MONTH = r"(?:1[0-2]|0?[1-9])"
YEAR = r"(?:1[0-9]|20)[0-9]{2}"
HOUR, MINUTE = r"(?:[01]?[0-9]|2[0-4])", r"[0-5][0-9]"
WHOLE = r"(?:[1-9][0-9]{0,2}(?:[ .][0-9]{3}){1,3}|[0-9]{1,12})"  # where a comma marks decimals
ANY_ROMAN = r"(?=[IVXLCDM])M{0,3}(?:C[MD]|D?C{0,3})(?:X[CL]|L?X{0,3})(?:I[XV]|V?I{0,3})(?<=[IVXLCDM])"
# Without the numerals that are far more often an initial, an acronym or a word.
ROMAN = rf"(?!(?:[LCDM]|C[CDILMVX]|D[CILVX]|M[CDILMVX]|CCC|CLI|DCC|DIV|MCC|MCI|MDX|MIX)(?![A-Z])){ANY_ROMAN}"

Table = Mapping[str, str]
_YEARS = re.compile(rf"{YEAR}(?<!00){READ}{{1,3}}{YEAR}")
_ROMAN_VALUES = dict(zip("IVXLCDM", (1, 5, 10, 50, 100, 500, 1000), strict=True))


class Amount(NamedTuple):
    whole: int
    fraction: str = ""  # the digits after the decimal mark
    genitive: bool = False

    @property
    def value(self) -> Decimal:
        """For choosing a plural form. A Slavic genitive looks like that after a fraction, or after five."""
        if self.genitive:
            return Decimal("1.5" if self.whole % 10 == 1 and self.whole % 100 != 11 else 5)
        return Decimal(f"{self.whole}.{self.fraction}")


MANY = Amount(1000)


def table(entries: str) -> dict[str, str]:
    """`written = spoken`, between semicolons or on lines. Commas part forms that share a reading."""
    pairs = (entry.strip().split(" = ", 1) for entry in re.split("[;\n]", entries) if entry.strip())
    return {written: spoken for forms, spoken in pairs for written in forms.split(", ")}


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def any_of(words: Iterable[str]) -> str:
    """The longest that matches. Words share their beginnings, since `re` tries alternatives one by one."""
    rests: dict[str, list[str]] = {}
    for word in sorted(set(words)):
        rests.setdefault(word[:1], []).append(word[1:])
    optional = rests.pop("", None)
    branches = [
        re.escape(first + rest[0]) if len(rest) == 1 else re.escape(first) + any_of(rest)
        for first, rest in rests.items()
    ]
    return f"(?:{'|'.join(branches + [''] * bool(optional)) or '(?!)'})"


def value_of(numeral: str) -> int:
    """Of digits, which may be in groups, or of a Roman numeral."""
    if numeral[0].isdigit():
        return int(re.sub("[^0-9]", "", numeral))
    values = [_ROMAN_VALUES[letter] for letter in numeral.upper()]
    return sum(
        -value if value < later else value for value, later in zip(values, [*values[1:], 0], strict=True)
    )


def with_ending(words: str, endings: Table) -> str:
    """Replace the first of `endings` that `words` has."""
    return next((words.removesuffix(old) + new for old, new in endings.items() if words.endswith(old)), words)


def text_before(match: Match, length: int = 24) -> str:
    return match.string[max(match.start() - length, 0) : match.start()]


def text_after(match: Match, length: int = 24) -> str:
    return match.string[match.end() : match.end() + length]


def is_in_years(match: Match) -> bool:
    """Whether it is one end of a range such as 1914-1918, whose dash has been read."""
    return bool(_YEARS.search(text_before(match, 7) + match[0] + text_after(match, 7)))


def is_last(match: Match) -> bool:
    return match.end() == len(match.string)
