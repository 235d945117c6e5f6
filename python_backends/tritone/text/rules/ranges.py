"""Dashes that stand for "to" or for "minus"."""

import re

from tritone.text.characters import HANGUL, LETTER, UNSPACED
from tritone.text.languages.base import Language
from tritone.text.languages.notation import any_of, text_after, text_before, value_of
from tritone.text.reading import READ, Match, Rule, Stage
from tritone.text.rules import amounts, units

_WAVES = "~〜～"
_NUMBER = r"[0-9](?:[0-9.,:]{0,22}[0-9])?"
_ENDING = r"st|nd|rd|th|['’]?s|e|er|\.?[ºª]|h[0-9]{2}|['’′″\"]"
_CLOCK = re.compile(r"(?i) ?[ap]\.?m\b")
# After these a range may fall: 11-1 pm, 300-200 BC.
_COUNTS_DOWN = re.compile(rf"{_CLOCK.pattern}| (?:bce?\b|b\.c|a\. ?c\.|v\. ?chr|av\. j|p\.n\.e|до н)")
_LABELS = re.compile(r"(?<![\w-])([A-Z])([0-9]{1,2})-\1([0-9]{1,2})(?![\w-])")
_HIGH = re.compile(rf"['’$£€¥₹]?[-−]?({_NUMBER})(?![0-9]|-[0-9]|-[a-z]{{1,2}}-)")
_SUM = re.compile(r"(?: ?[^\s=]{1,3})? ?=")
_FRACTIONS = re.compile(".{0,2}[¼-¾⅐-⅞]-[0-9¼-¾⅐-⅞].{0,2}|[1-7]/[2-8]-[1-7](?:/[2-8]| .)")
_COUNTER = f"[{UNSPACED}{HANGUL}]"
_COUNTED = re.compile(rf"[0-9] ?({_COUNTER}{{1,3}})(?:[(（{READ}].{{1,3}})?$")
_NAMES = r"\b([^\W\d_]{2,12}+)\.? ?[-–] ?([^\W\d_]{2,12}+)\b(\.(?=,| [a-z0-9]))?"


def stages(language: Language) -> list[Stage]:
    """For a text with digits."""
    month = rf"(?i:{any_of(language.month_numbers)})\.?"
    measures = any_of(
        [*units.symbols(language), *amounts.currencies_of(language), *language.scales, *"%°KMB"]
    )
    period = rf"(?i:[ap]m|[ap]\.m\.)|BCE?|AD|CE|{language.hour_words}"
    suffix = rf"{_ENDING}| ?(?:{measures}|{period})|\.?(?: de)? {month}|\."
    low_end = re.compile(rf"(?<![-\d.,/:])(?<![A-Za-z])({_NUMBER})({suffix})?$")
    signed_low = re.compile(rf"(?<![\w{READ}])-({_NUMBER})({suffix})?$")
    dated = re.compile(rf"{month} [0-9]|(?:present|today|now|AD|CE)\b")

    def dash(match: Match) -> str | None:
        before, mark = text_before(match, 32), match[0].strip()
        if not language.spaced and _joins_counted(match):
            return language.until(match)
        if _FRACTIONS.fullmatch(f"{before[-3:]}-{text_after(match, 3)}") and match[0] in "-–":
            return language.until(match)
        low = low_end.search(before) or signed_low.search(before)
        if not low:
            return _unnumbered(match, language)
        high = _HIGH.match(match.string, match.end())
        if not high:
            return language.until(match) if mark != "—" and dated.match(match.string, match.end()) else None
        if _SUM.match(match.string, high.end()):
            return language.words["minus"]
        if (match[0][0] == " ") != (match[0][-1] == " ") or not _is_range(low, high, match):
            return None
        return language.until(match) or ("-" if mark in _WAVES else None)

    return [
        Stage(
            re.compile(f"[-−–—{_WAVES}]"),
            [
                Rule(f" ?[-–—{_WAVES}] ?", dash),
                Rule(
                    rf"[-−–](?<![0-9)%°{READ}-].)(?<!{LETTER}.)(?=[$£€√]?\.?[0-9])",
                    lambda _: language.words["minus"],
                ),
            ],
        )
    ]


def name_stages(language: Language) -> list[Stage]:
    """Ranges of months and of weekdays: Mon-Fri."""
    if not language.spaced:
        days = rf"[-{_WAVES}](?:(?<=曜.)|(?<=曜日.)|(?<=요일.)|(?<=周..)|(?<=星期..))(?=.曜|.요일|周|星期)"
        rules = [*language.weekday_rules(), Rule(days, language.until)]
        return [Stage(re.compile(f"[-{_WAVES}]"), rules)]
    months = {name: language.lone_months[number - 1] for name, number in language.month_numbers.items()}

    def names(match: Match) -> str | None:
        first, last = language.lowered(match[1]), language.lowered(match[2])
        for known in (language.weekdays, months):
            if first != last and first in known and last in known:
                return language.between_names(known[first], known[last])
        return None

    return [Stage(re.compile(r"[-–] ?[^\W\d]"), [Rule(_NAMES, names)])]


def _is_range(low: Match, high: Match, dash: Match) -> bool:
    suffix, following = low[2] or "", dash.string[high.end() : high.end() + 8]
    if suffix == ".":  # of an ordinal, or else of a sentence
        return following.startswith(".")
    first, second = value_of(low[1]), value_of(high[1])
    if suffix:
        alike = following.startswith(suffix) or _CLOCK.match(following) or suffix[-1] in "%°€CF"
        return bool(alike or dash[0] in "-–" or dash[0] == " – " or first < second or len(suffix) > 3)
    short_year = len(low[1]) == 4 and len(high[1]) == 2 and first % 100 < second
    rising = first < second or short_year or not (low[1] + high[1]).isdigit()
    return bool(rising or _COUNTS_DOWN.match(following) or "-" not in dash[0])


def _unnumbered(dash: Match, language: Language) -> str | None:
    """After a time zone, or between labels of one series: UTC-5, Q1-Q3."""
    before, after = text_before(dash, 6), text_after(dash, 5)
    if re.search(r"(?i)\b(?:gmt|utc)$", before) and after[:1].isdigit():
        return f" {language.words['minus']}"
    labels = _LABELS.search(f"{before}-{after}")
    return language.until(dash) if labels and int(labels[2]) < int(labels[3]) else None


def _joins_counted(dash: Match) -> bool:
    """In Chinese, Japanese and Korean a counter stands between the number and the dash: 10時〜18時."""
    before, after = text_before(dash, 12), text_after(dash, 12)
    counted = _COUNTED.search(before)
    if dash[0].strip() not in _WAVES:
        return bool(
            counted and re.match(rf"[0-9]{{1,9}}(?:{_COUNTER}[0-9]{{1,2}}){{0,2}}[{counted[1]}]", after)
        )
    # A wave also draws out a vowel, as in すごい〜, but that is a kana or ends the phrase.
    numbered = re.search("[0-9]", before) and re.match(r"\w{0,4}[0-9]", after)
    return bool(
        re.search(rf"(?![ぁ-ん요])[{UNSPACED}{HANGUL}){READ}）]$", before)
        and (numbered or _is_open(counted, before, after))
    )


def _is_open(counted: Match | None, before: str, after: str) -> bool:
    """A time with no end, or a range whose first half has no digit."""
    if counted and counted[1][-1] in "時时分日月年円시분일월년원":
        return True
    return before[-1] in "年日일" and after[:1].isdigit()
