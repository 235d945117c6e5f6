"""Hungarian."""

import re

from tritone.text.languages.base import Language
from tritone.text.languages.notation import (
    ANY_ROMAN,
    DAY,
    HOUR,
    MINUTE,
    ROMAN,
    WHOLE,
    WORD_END,
    YEAR,
    Amount,
    any_of,
    is_last,
    table,
    text_before,
    value_of,
    with_ending,
    word_set,
)
from tritone.text.reading import START, Match, Rule, word_after, word_before

_PLACES = ["tized", "század", "ezred", "tízezred", "százezred", "milliomod"]
_HOUR_CASES = table("kor = órakor; ig = óráig; tól, től = órától")
_STEMS = table("kettő = kett; három = hárm; hét = het; ezer = ezr")
_SUFFIX = r"-j?(?P<suffix>[áé][a-zőé]{0,4}|[ae]i?)\b"  # of a day


class Hungarian(Language):
    code = "hu"
    words = table("""
        point = egész; minus = mínusz; plus = plusz; equals = egyenlő; times = szorozva; divided = osztva
        less = kisebb mint; more = nagyobb mint; about = körülbelül; per = per; dot = pont; slash = per
        dash = kötőjel; underscore = aláhúzás; number = szám; & = és; @ = kukac; # = kettőskereszt
        § = paragrafus; or = vagy; www = vé vé vé
        over = per; ^2 = a négyzeten; ^3 = a köbön; √ = négyzetgyök; ∛ = köbgyök; ≠ = nem egyenlő
        ∞ = végtelen; π = pí
    """)
    nouns = table("""
        % = százalék; ° = fok; HUF = forint; USD = dollár; EUR = euró; GBP = font; USD/100, EUR/100 = cent
        GBP/100 = penny
    """)
    scales = table("ezer = ezer; millió = millió; milliárd, mrd = milliárd")
    currencies = table("Ft, ft = HUF")
    titles = table("""
        dr. = doktor; prof. = professzor; ifj. = ifjabb; id. = idősebb; nőv. = nővér; pl. = például
        kb. = körülbelül; ill. = illetve; ún. = úgynevezett; u. = utca; krt. = körút
        i. e. = időszámításunk előtt
    """)
    abbreviations = table("stb. = és a többi; Kft. = káefté")
    labels = table("tel. = telefon")
    before_noun = table("kettő = két")
    hour_words = "óra|h"
    clock_form, hour_form = "{} óra {}", "{} óra"
    units = table("mp = duration-second; km/ó = speed-kilometer-per-hour")
    durations = table("ó = duration-hour; p = duration-minute")
    unit_words = word_set("ha s")
    periods = table("""
        perc = duration-minute; ó, óra = duration-hour; nap = duration-day; hét = duration-week
        hó, hónap = duration-month; év = duration-year
    """)
    agreement = ((r"[a-záéíóöőúüű]+", before_noun),)
    not_nouns = word_set(
        "az de egyenlő és is lesz meg mert mínusz nem osztva pedig per plusz szorozva vagy van volt"
    )
    before_names = word_set("id.")
    chapters = word_set("fejezet")
    before_code = "kód|irányítószám"
    day_mark = None
    more_months = table("feb = 2; már = 3; szep = 9")
    month_words = word_set("már")

    def early_rules(self) -> list[Rule]:
        name = rf"(?i:{any_of(self.month_numbers)}){WORD_END}"
        numeral = r"(?:1[0-2]|0?[1-9]|XI{0,2}|I[VX]|VI{0,3}|I{1,3})"
        return [
            Rule(
                rf"(?<![\w.])(?:({YEAR})\. ?|(?=0|[IVX]))({numeral})\. ?({DAY})(?:\.|{_SUFFIX})",
                self._numbered_date,
            ),
            Rule(rf"{START}({YEAR})\.(?= (?:{name}|év))", lambda match: self.cardinal(int(match[1]))),
            Rule(rf"{START}({DAY})(?:\.|{_SUFFIX})", self._day_of_month),
            Rule(rf"{START}(?<![0-9]:)({HOUR})[:.]({MINUTE})(?:-| ór[aá])(kor|ig|t[óő]l)\b", self._at_time),
            Rule(rf"{START}({WHOLE})\.(?= [^\W\d_]|[,-]|–[0-9])", self._ordinal),
            Rule(rf"{START}({WHOLE})-([ae][nst]\w{{0,6}}|[st]|val){WORD_END}", self._suffixed),
        ]

    def cardinal(self, number: int) -> str:
        """Two is "két" before another word of the number, and "kettő" at its end."""
        return with_ending(super().cardinal(number).replace("kettő", "két"), {"két": "kettő"})

    def ordinal(self, number: int) -> str:
        return (
            with_ending(super().ordinal(number), {"kétik": "kettedik"})
            .replace("mmilli", "milli")
            .removeprefix("egy" * (number == 10**6))
        )

    def power(self, exponent: Amount | str, negative: bool) -> str:
        if isinstance(exponent, str) or exponent.fraction:
            said = exponent if isinstance(exponent, str) else self.number(exponent)
            return self.join("a", "mínusz" * negative, f"{said} hatványon")
        ordinal = self.ordinal(exponent.whole)
        ending = "n" if exponent.whole == 1 else "on" if re.search("[ao]dik$", ordinal) else "en"
        return self.join(
            "az" if ordinal[0] in "eö" and not negative else "a", "mínusz" * negative, ordinal + ending
        )

    def is_fraction(self, above: int, below: int, match: Match) -> bool:
        return 0 < above < below <= 10**6 or super().is_fraction(above, below, match)

    def numeral_rules(self) -> list[Rule]:
        return [
            Rule(
                rf"(?<![\w.])({ROMAN}|{ANY_ROMAN}(?=\. (?i:fejezet)))\.(?= [^\W\d_])",
                lambda match: self.ordinal(value_of(match[1])),
            )
        ]

    def decimal(self, amount: Amount) -> str:
        digits = amount.fraction.rstrip("0")
        if not 0 < len(digits) <= len(_PLACES):
            return super().decimal(amount)
        return f"{self.cardinal(amount.whole)} egész {self.cardinal(int(digits))} {_PLACES[len(digits) - 1]}"

    def fraction(self, above: int, below: int) -> str:
        noun = "ketted" if below == 2 else self.ordinal(below).removesuffix("ik")
        return "fél" if (above, below) == (1, 2) else self.count(Amount(above), noun)

    def mixed(self, whole: int, above: int, below: int) -> str:
        return f"{self.quantity(Amount(whole), '')} és {self.fraction(above, below)}"

    def day(self, day: int, match: Match) -> str:
        ordinal = self.ordinal(day)
        return "elseje" if day == 1 else ordinal + ("a" if re.search("[ao]dik$", ordinal) else "e")

    def date(self, year: int, month: int, day: int, match: Match) -> str:
        return f"{self.cardinal(year)} {self.months[month - 1]} {self.day(day, match)}"

    def day_of_month(self, month: int, day: int, match: Match) -> str:
        return f"{self.months[month - 1]} {self.day(day, match)}"

    def month_of_year(self, year: int, month: int, match: Match) -> str:
        return f"{self.cardinal(year)} {self.months[month - 1]}"

    def _numbered_date(self, match: Match) -> str:
        """Its month is a number or a Roman numeral."""
        year = self.cardinal(int(match[1])) if match[1] else ""
        return self.join(
            year, self.months[value_of(match[2]) - 1], self._day_with_suffix(int(match[3]), match)
        )

    def _day_of_month(self, match: Match) -> str | None:
        before = re.search(r"(\w+)\.? $", text_before(match))
        dated = match["suffix"] or (before and before[1].lower() in self.month_numbers)
        return self._day_with_suffix(int(match[1]), match) if dated else None

    def _day_with_suffix(self, number: int, match: Match) -> str:
        day = self.day(number, match)
        if match["suffix"]:
            return day[:-1] + match["suffix"]
        return day + "." * (is_last(match) or word_after(match)[:1].isupper())

    def _at_time(self, match: Match) -> str:
        hours, minutes = self.quantity(Amount(int(match[1])), ""), int(match[2])
        if not minutes:
            return f"{hours} {_HOUR_CASES[match[3]]}"
        return f"{hours} óra {self.quantity(Amount(minutes), '')} perc{match[3].replace('ó', 'ő')}"

    def _suffixed(self, match: Match) -> str | None:
        """Some numbers have another stem before an ending: "hármas", "kettes", "ezret"."""
        said = self.cardinal(value_of(match[1]))
        stem = with_ending(said, _STEMS if match[2][0] in "ae" else {"nulla": "nullá"})
        return stem + match[2] if stem != said else None

    def _ordinal(self, match: Match) -> str | None:
        numbered = word_after(match)[:1].isupper() and word_before(match).lower() not in ("a", "az")
        return None if numbered else self.ordinal(value_of(match[1]))


LANGUAGE = Hungarian()
