"""Fractions, powers and roots."""

import re
import unicodedata

from tritone.text.characters import LETTER
from tritone.text.languages.base import Language
from tritone.text.languages.notation import (
    END,
    MANY,
    WORD_END,
    YEAR,
    Amount,
    text_after,
    text_before,
    value_of,
)
from tritone.text.reading import READ, START, Match, Rule, Stage
from tritone.text.rules import units

VULGAR = "¼-¾⅐-⅞"
RAISED, LOWERED = "²³¹⁰⁴-⁹", "₀-₉"
_YEARS = re.compile(rf"({YEAR})/({YEAR}|[0-9]{{2}})")
_PRICE = re.compile(r"[$£€¥₹] ?[0-9.,]*$")
_LENGTHS = "(?:kilo|centi|milli)?met(?:er|re)s?|miles?|feet|inch(?:es)?|seconds?"
_BASE = re.compile(rf"(?:[0-9)\]{READ}]|(?<!{LETTER})(?:[A-Za-zα-ω]{{1,2}}|sin|cos|tan|{_LENGTHS}))$")
_NOTED = re.compile(rf"(?:(?<![0-9.,]){YEAR}|\b(?:a[mnst]|[bhmw]e|[dgnst]o|i[fnst]|o[fnr]|u[ps]|[bm]y))$")


def fraction_stages(language: Language) -> list[Stage]:
    symbols = units.symbols(language)

    def with_unit(match: Match, above: int, below: int) -> str:
        whole, symbol = match["whole"], match["unit"]
        said = language.mixed(int(whole), above, below) if whole else language.fraction(above, below)
        return language.part_of(said, symbols[symbol], bool(whole)) if symbol else said

    def slashed(match: Match) -> str | None:
        above, below = int(match["above"]), value_of(match["below"])
        padded = any(len(digits) > 1 and digits[0] == "0" for digits in match.group("above", "below"))
        if padded or _is_pair(match[0], match, language) or _PRICE.search(text_before(match, 2)):
            return None
        if not language.is_fraction(above, below, match):
            return None
        return language.with_fraction_ending(with_unit(match, above, below), match["ending"] or "")

    def drawn(match: Match) -> str | None:
        above, below = map(int, re.split("[/⁄]", unicodedata.normalize("NFKC", match["fraction"])))
        return with_unit(match, above, below) if above and below > 1 else None

    unit = f"(?: ?{units.pattern(language)}(?!['’]))?"
    groups = r"\." if language.decimal_comma else ","
    below = rf"(?P<below>[1-9][0-9]{{0,2}}(?:{groups}[0-9]{{3}}){{1,3}}|[0-9]{{1,12}})"
    ending = f"(?P<ending>(?:{language.fraction_ending}){WORD_END})?"
    fraction = rf"(?P<fraction>[{VULGAR}]|(?<![{RAISED}])[{RAISED}]{{1,3}}[/⁄][{LOWERED}]{{1,3}})"
    whole = rf"{START}(?<!/)(?:(?P<whole>[0-9]{{1,3}})[ -])?"
    return [
        Stage(
            re.compile("[0-9][/⁄][0-9]"),
            [
                Rule(rf"{whole}(?P<above>[0-9]{{1,12}})[/⁄]{below}{END}(?!/[0-9]){ending}{unit}", slashed),
                Rule("[/⁄](?<=[0-9].)(?=[0-9])", lambda match: _slash(match, language)),
            ],
        ),
        Stage(
            re.compile(f"[{VULGAR}{LOWERED}]"),
            [Rule(rf"(?:{START}(?P<whole>[0-9]{{1,3}}) ?)?{fraction}{unit}", drawn)],
        ),
    ]


def scientific_stages(language: Language) -> list[Stage]:
    """Numbers such as 1.5e-3."""

    def scientific(match: Match) -> str | None:
        certain = match[1][0] in "-−+" or re.search(r"[.,][0-9]+$", text_before(match, 16))
        plain = re.search(r"(?<![\w#-])[1-9]$", text_before(match, 2)) and match[0][0] == "e"
        if not (certain or plain):
            return None
        return language.join(language.words["times"], language.cardinal(10), _power(match[1], language))

    return [
        Stage(
            re.compile("[0-9][eE][-−+0-9]"), [Rule(r"[eE](?<=[0-9].)([-−+]?[0-9]{1,3})(?![\w-])", scientific)]
        )
    ]


def caret_stages(language: Language) -> list[Stage]:
    """Powers such as 10^-3, which must be read before their exponent is taken for an amount."""
    plain = r"[-−+]?(?:[0-9]{1,9}(?:[.,][0-9]{1,9})?|[a-z])"
    caret = rf"\^(?<=[\w)\]{READ}].)(?P<exponent>\({plain}\)|\{{{plain}\}}|{plain}(?![0-9A-Za-z]))"
    return [Stage(re.compile(r"\^"), [_power_rule(caret, language)])]


def power_stages(language: Language) -> list[Stage]:
    """Powers such as 10⁶, which are left once units such as m² have been read."""
    raised = rf"(?P<exponent>[⁻⁺]?(?:(?<![{RAISED}])[{RAISED}]{{1,9}}(?![{RAISED}])|[ⁿˣ]))"
    return [Stage(re.compile(f"[{RAISED}ⁿˣ]"), [_power_rule(raised, language)])]


def _power_rule(pattern: str, language: Language) -> Rule:
    """A power takes along the unit after it, which has no plain number to follow."""

    def power(match: Match) -> str | None:
        before = text_before(match, 16)
        if match[0][0] != "^" and (_NOTED.search(before) or not _BASE.search(before)):
            return None  # after a word or a year, a raised number marks a note
        said = _power(match["exponent"], language)
        if not match["unit"]:
            return said
        return language.join(
            said, language.measure_of("", units.symbols(language)[match["unit"]], MANY).strip()
        )

    return Rule(f"{pattern}(?: {units.pattern(language)}(?!['’]))?", power)


def _power(written: str, language: Language) -> str:
    exponent = unicodedata.normalize("NFKC", written).strip("(){}+")
    if named := language.words.get(f"^{exponent}"):
        return named
    size = exponent.lstrip("-−")
    whole, _, fraction = size.replace(",", ".").partition(".")
    return language.power(size if size.isalpha() else Amount(int(whole), fraction), size != exponent)


def _is_pair(written: str, match: Match, language: Language) -> bool:
    """Two numbers that are only said one after the other: 24/7, the winter of 1978/79, 17/18 June."""
    if years := _YEARS.fullmatch(written):
        return len(years[2]) == 4 or 0 < (int(years[2]) - int(years[1])) % 100 <= 10
    days = re.match(r"[0-9/]*\.? (?:de )?(\w+)", text_after(match))
    month = language.lowered(days[1]) if days and days[1] != "may" else ""
    return written in ("24/7", "50/50") or month in language.month_numbers.keys() - language.month_words


def _slash(match: Match, language: Language) -> str:
    """Between numbers that make no fraction."""
    before = re.search(r"[0-9./]*$", text_before(match, 16))
    after = re.match(r"[0-9/]*", text_after(match, 16))
    assert before and after
    written = f"{before[0]}/{after[0]}"
    if _is_pair(written, match, language):
        return " "
    if _PRICE.search(text_before(match, 16)):
        return language.words["per"]
    if written.count("/") > 1 or re.search("(?<![0-9.])0[0-9]", written):
        return language.words["slash"]
    return language.over(written)
