"""Everything with a digit in it, from the most particular kind to the plain number."""

import re
import unicodedata

from tritone.text.languages.base import Language
from tritone.text.languages.notation import WORD_START, YEAR, Amount, any_of, text_after, text_before
from tritone.text.reading import READ, START, Match, Rule, Stage, word_after
from tritone.text.rules import amounts, calendar, codes, maths, ranges, units

_DIGIT = re.compile("[0-9]")
_OTHER_DIGITS = f"{maths.RAISED}{maths.LOWERED}①-⑳"
NUMERIC = re.compile(f"[0-9{maths.VULGAR}{_OTHER_DIGITS}ⁿˣ^]")
_CODE_BEFORE = re.compile("(?:[-'’/:.A-Za-z]|[0-9][, ] ?)$")
_CODE_AFTER = re.compile("[-/:, ]{0,2}[0-9]|[A-Za-z]")


def stages(language: Language) -> list[Stage]:
    reader = _Reader(language)
    labels = (
        rf"(?:\b(?=[^ ]{{1,6}} ?[0-9]){WORD_START}(?<!\b\w\. )(?i:{any_of(language.labels)}|n\.?[°º])|[#№])"
    )
    plain = [
        *codes.rules(language),
        *language.late_rules(),
        Rule(rf"{START}(?<![^\n])([0-9]{{1,3}})[.)] ", lambda match: f"{language.cardinal(int(match[1]))}. "),
        Rule(f"{START}(?P<amount>{amounts.amount_pattern(language)})", reader.amount),
        Rule(r"[0-9]++(?:[.,][0-9]++)*+", reader.sequence),
    ]
    return [
        *calendar.date_stages(language),
        *codes.phone_stages(language),
        Stage(re.compile(r"[.:°º#№r] ?[0-9]"), [Rule(rf"{labels} ?(?=[0-9])", reader.label)]),
        *maths.scientific_stages(language),
        *maths.caret_stages(language),
        *ranges.name_stages(language),
        *amounts.range_stages(language),
        *ranges.stages(language),
        *units.compound_stages(language),
        *maths.fraction_stages(language),
        *calendar.day_stages(language),
        Stage(_DIGIT, language.early_rules()),
        *calendar.month_stages(language),
        *calendar.time_stages(language),
        *amounts.stages(language),
        *units.wordy_stages(language),
        *maths.power_stages(language),
        Stage(_DIGIT, plain),
        Stage(re.compile(f"[{_OTHER_DIGITS}]"), [Rule(f"[{_OTHER_DIGITS}]+", reader.other_digits)]),
    ]


def wordy_stages(language: Language) -> list[Stage]:
    """Those of `stages` that a text needs even if it has nothing NUMERIC."""
    return [*ranges.name_stages(language), *calendar.month_stages(language), *units.wordy_stages(language)]


class _Reader:
    def __init__(self, language: Language) -> None:
        self._language = language

    def label(self, match: Match) -> str | None:
        written = match[0].rstrip().lower()
        sign = written in "#№" or written[-1] in "°º"
        words = self._language.labels.get(written, self._language.words["number"] if sign else None)
        return words and words + " " * self._language.spaced

    def amount(self, match: Match) -> str | None:
        language, written = self._language, match[0]
        if written.isdigit() and len(written) > 9:
            return None
        if written.isdigit() and written[0] == "0" and len(written) > 1:
            if len(written) <= 3 and (language.is_numbered(match) or match.string == f"{written}\n"):
                return language.cardinal(int(written))
            if (
                written == "00"
                or _CODE_BEFORE.search(text_before(match, 3))
                or _CODE_AFTER.match(text_after(match, 3))
            ):
                return None
        elif re.match("0[0-9]", written):
            return None
        amount = amounts.read(match, language)
        if amount and language.agreement and self._counts(amount, match):
            return language.agreeing(amount, word_after(match), match)
        return amount and language.number(amount)

    def _counts(self, amount: Amount, match: Match) -> bool:
        """Whether a number that has genders is followed by its noun. A year or a label counts nothing."""
        if amount.fraction or amount.whole % 10 not in (1, 2) or re.fullmatch(YEAR, match[0]):
            return False
        noun, before = word_after(match), text_before(match, 4)
        labelled = re.search(
            rf"(?<![0-9{READ}]){READ}+$|[^\W\d]-?$|[0-9]:$", before
        ) or self._language.is_numbered(match)
        return (
            text_after(match, 1) == " "
            and len(noun) > 1
            and noun not in self._language.not_nouns
            and not labelled
        )

    def sequence(self, match: Match) -> str:
        """A whole number, a version, a network address, or a list with no spaces."""
        language = self._language
        version = match[0].count(".") < 3 and not language.decimal_comma
        dot = language.words["point" if version else "dot"]
        dot = f" {dot} " if language.spaced else dot
        return ", ".join(dot.join(map(language.integer, item.split("."))) for item in match[0].split(","))

    def other_digits(self, match: Match) -> str:
        apart = ", " * (text_before(match, 1) == READ)  # 1990² is not 1992
        return apart + self._language.integer(unicodedata.normalize("NFKC", match[0]))
