"""A language that has no module here, for a fine-tuned checkpoint whose vocabulary has its tag.

Unicode's CLDR gives its numbers, percentages and currencies, where it has them. The rest is read as written.
"""

import re
import unicodedata
from functools import cached_property
from typing import Any

from tritone.text.languages.base import Language, spelled
from tritone.text.languages.notation import Amount
from tritone.text.reading import READ, Match, Rule, Stage

_CURRENCIES = {"$": "USD", "€": "EUR", "£": "GBP", "₫": "VND", "₹": "INR", "₴": "UAH", "฿": "THB", "₪": "ILS"}


class OtherLanguage(Language):
    def __init__(self, code: str) -> None:
        self.code, self.nouns = code, {}
        self.words = {"point": self._point()}

    @cached_property
    def stages(self) -> list[Stage]:
        decimal = re.escape(self.locale.number_symbols["latn"]["decimal"])
        group, sign = "[. ]" if decimal == "," else ",", f"[{''.join(_CURRENCIES)}]"
        amount = (
            rf"(?P<before>{sign})?(?P<whole>[0-9]{{1,3}}(?:{group}[0-9]{{3}}){{1,4}}(?![0-9])|[0-9]++)"
            rf"(?:{decimal}(?P<fraction>[0-9]++))?(?: ?(?P<after>%|{sign}(?![0-9])))?"
        )
        rules = [
            Rule(r"(?<![^ (])[-−](?=[0-9])", lambda _: self._minus()),
            Rule(amount, self._amount),
            Rule(r"[\[\]{}]", lambda match: "(" if match[0] in "[{" else ")"),  # "[fr]" is a control token
            Rule(rf"[^\w\s{READ}]|_", _unless_symbol),
            Rule("(?<=[.!?:;,])\n", lambda _: " "),
            Rule("\n", lambda _: ". "),
        ]
        return [Stage(re.compile(""), rules)]

    def cardinal(self, number: int) -> str:
        """In digits, if neither CLDR nor num2words has the language."""
        if self._rules:
            return " ".join(self._spelt(number))
        try:
            return spelled(number, self.code)
        except (NotImplementedError, OverflowError):
            return str(number)

    def ordinal(self, number: int) -> str:
        return self.cardinal(number)

    @cached_property
    def locale(self) -> Any:
        from babel import Locale, localedata

        return Locale(self.code if localedata.exists(self.code) else "root")

    @cached_property
    def _rules(self) -> Any:
        from unicode_rbnf import RbnfEngine

        known = self.code in RbnfEngine.get_supported_languages()
        return RbnfEngine.for_language(self.code) if known else None

    def _spelt(self, number: float) -> list[str]:
        text: str = self._rules.format_number(number).text
        return text.replace("\xad", "").replace("\u200b", " ").split()

    def _point(self) -> str:
        """The word between the digits of 1.5, or a pause."""
        words = self._spelt(1.5) if self._rules else []
        return words[1] if len(words) == 3 else ","

    def _minus(self) -> str | None:
        words = self._spelt(-1) if self._rules else []
        return words[0] if words[1:] and words[1:] == self._spelt(1) else None

    def _amount(self, match: Match) -> str:
        digits, fraction = re.sub("[^0-9]", "", match["whole"]), match["fraction"] or ""
        words = self.join(
            self.integer(digits), *(self.words["point"], self.digits(fraction)) * bool(fraction)
        )
        if not (sign := match["before"] or match["after"]):
            return words
        amount = Amount(int(digits[-9:]), fraction[:9])  # which is enough to choose a plural form
        if sign != "%":
            return self.join(words, self.currency(_CURRENCIES[sign], amount))
        from babel.units import format_unit

        pattern = format_unit(amount.value, "concentr-percent", "long", "0", self.locale)
        return " ".join(re.sub("[0-9]+", words, pattern).split())


def _unless_symbol(match: Match) -> str | None:
    return " " if match[0] in "_*\\\ufe0f" or unicodedata.category(match[0])[0] == "S" else None
