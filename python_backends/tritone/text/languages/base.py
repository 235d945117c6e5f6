"""What a language must tell the rules, and the answers that most languages share.

Whole numbers come from num2words, since XTTS was trained on its spellings. The names of months, units and
rarer currencies, and the choice of a plural form, come from Unicode's CLDR.
"""

import re
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from types import MappingProxyType
from typing import Any

from num2words import num2words

from tritone.text.characters import lower
from tritone.text.languages.notation import WORD_START, Amount, Table, any_of, text_before, with_ending
from tritone.text.reading import Match, Rule, word_after, word_before

_EMPTY: Table = MappingProxyType({})
_NONE: frozenset[str] = frozenset()
_LONGEST_NUMBER = 15  # digits; nobody says a longer run as one number
_LARGEST_IN_CLDR = 10**18 - 1


class Language:
    """A noun is its forms between bars: one|other, or one|few|many|fraction. `{}` in it places the number."""

    code: str
    spaced = True  # whether numbers and words have spaces between them
    decimal_comma = True
    month_first = False
    dotless = False  # whether a capital I stands for a dotless one
    # The words for signs; en.py names them all. `to` and `per` are left out where grammar forbids them.
    words: Table
    nouns: Table  # what % ° and currency codes and units stand for, and "USD/100" for a cent
    and_cents = ", "
    scales: Table = _EMPTY  # written forms of "million" and the like, and their nouns
    magnitudes: Table = _EMPTY  # those that are no nouns, and their powers of ten
    of = ""  # between such a noun and a currency
    units: Table = _EMPTY  # symbols of its own, and their CLDR names
    unit_words = _NONE  # symbols that are also words
    periods: Table = _EMPTY  # what is a unit only after a slash
    durations: Table = _EMPTY  # what is one only beside another, as in "3h 20m"
    per_form = ""  # places an amount and what it is divided by, where "{0} per {1}" does not
    currencies: Table = _EMPTY  # symbols of its own, and their codes
    # Written in lower case, these three match in any case.
    titles: Table = _EMPTY  # abbreviations that lead on to another word
    abbreviations: Table = _EMPTY  # those that may end a sentence
    labels: Table = _EMPTY  # those that are known only by the number that follows
    before_names = _NONE  # titles that mean something else unless a name follows
    after_names = _NONE  # and those that do unless a name precedes
    chapters = _NONE  # words after which any Roman numeral is one
    sections = _NONE  # other words that a number labels, and a letter may: "appendix C"
    before_code = "(?!)"  # matches words after which a number is read digit by digit
    ungrouped = False  # whether even very large numbers are written without separators
    feminine = "(?!)"  # matches the start of each feminine unit and currency
    before_noun: Table = _EMPTY  # how the end of a number changes before those
    before_feminine: Table = _EMPTY
    # Any other noun's gender is guessed: the first pattern that matches all of it says how a number ends.
    agreement: Sequence[tuple[str, Table]] = ()
    not_nouns = _NONE  # common words that follow a number without being counted
    fraction_ending = "(?!)"  # matches what may be written after a fraction: 1/10th
    hour_words = "(?!)"  # matches what is written after a time, but is already part of `clock`
    before_time = "(?!)"  # matches words after which 9.30 is a time
    clock_form, hour_form = "{} {}", "{}"
    half_days: Table = _EMPTY  # forms for a time with "a" or "p" and an "m"
    before_date = _NONE  # words after which 25/12 is a date
    date_form = "{day} {month} {year}"
    date_link = ""  # said between a day, a month and a year, even if it is not written
    day_mark: str | None = ""  # matches what parts a day from its month's name; None if the month leads
    more_months: Table = _EMPTY  # short forms that CLDR lacks, and their numbers
    month_words = _NONE  # short forms that are also words or names
    full_stop = "."

    def early_rules(self) -> list[Rule]:
        """Rules for digits that go before those for money and units."""
        return []

    def late_rules(self) -> list[Rule]:
        """Rules for the digits that are left, before they are read as plain numbers."""
        return []

    def word_rules(self) -> list[Rule]:
        """Rules for abbreviations that no table can describe."""
        return []

    def numeral_rules(self) -> list[Rule]:
        """Rules for Roman numerals that have an ending or a full stop."""
        return []

    def weekday_rules(self) -> list[Rule]:
        """Rules for ranges of weekdays, where a language has no spaces."""
        return []

    def cardinal(self, number: int) -> str:
        return spelled(number, self.code)

    def ordinal(self, number: int) -> str:
        return spelled(number, self.code, to="ordinal") if number else self.cardinal(0)

    def digits(self, digits: str) -> str:
        return self.join(*(self.cardinal(int(digit)) for digit in digits))

    def phone_group(self, digits: str) -> str:
        return self.digits(digits)

    def integer(self, digits: str) -> str:
        """A leading zero, or many digits that make no round number, mark a code."""
        code = (
            digits[0] == "0"
            or len(digits) > _LONGEST_NUMBER
            or (len(digits.rstrip("0")) > 9 and not self.ungrouped)
        )
        return self.digits(digits) if code else self.cardinal(int(digits))

    def decimal(self, amount: Amount) -> str:
        return self.join(self.cardinal(amount.whole), self.words["point"], self.decimals(amount.fraction))

    def decimals(self, digits: str) -> str:
        return self.digits(digits)

    def as_one_number(self, digits: str) -> str:
        """How some languages read decimals: "zero twenty-five"."""
        rest = digits.lstrip("0")
        if not 0 < len(rest) <= 3:
            return self.digits(digits)
        return self.join(self.digits(digits.removesuffix(rest)), self.cardinal(int(rest)))

    def number(self, amount: Amount) -> str:
        return self.decimal(amount) if amount.fraction else self.cardinal(amount.whole)

    def in_context(self, amount: Amount, match: Match) -> Amount:
        """The amount in the case that the words before it call for."""
        return amount

    def quantity(self, amount: Amount, noun: str) -> str:
        """The number as it is said before `noun`."""
        if amount.fraction:
            return self.decimal(amount)
        endings = self.before_feminine if re.match(self.feminine, noun) else self.before_noun
        return with_ending(self.number(amount), endings)

    def agreeing(self, amount: Amount, noun: str, match: Match) -> str:
        """The number as it is said before a word that is probably the noun that it counts."""
        endings = next((endings for nouns, endings in self.agreement if re.fullmatch(nouns, noun)), _EMPTY)
        return with_ending(self.number(amount), endings)

    def is_numbered(self, match: Match) -> bool:
        """Whether a word such as "chapter" comes just before."""
        return bool(self.numbering_word(match))

    def numbering_word(self, match: Match) -> str:
        found = self._numbering.search(self.lowered(text_before(match)).lower())
        return found[1] if found else ""

    def form(self, amount: Amount, noun: str) -> str:
        forms = noun.split("|")
        if len(forms) == 1:
            return noun
        order = ["one"] if len(forms) == 2 else ["one", "few", "many"]
        plural = self.plural(amount)
        return forms[order.index(plural) if plural in order else -1]

    def plural(self, amount: Amount) -> str:
        return self.locale.plural_form(amount.value)

    def count(self, amount: Amount, noun: str) -> str:
        noun = self.form(amount, noun)
        number = self.quantity(amount, noun)
        if "{}" in noun:
            return noun.format(number)
        round_millions = amount.whole and amount.whole % 10**6 == 0 and not amount.fraction
        return self.millions_of(number, noun) if round_millions else self.join(number, noun)

    def millions_of(self, number: str, noun: str) -> str:
        return self.join(number, self.of, noun)

    def is_unit(self, letter: str, match: Match) -> bool:
        return True

    def unit_form(self, amount: Amount, unit: str) -> str:
        """With `{}` for the number, unless it is an Arabic singular or dual, which need none."""
        if unit in self.nouns:
            noun = self.form(amount, self.nouns[unit])
            return noun if "{}" in noun else self.join("{}", noun)
        if "/" in unit:
            unit, divisor = unit.split("/")
            return self.per(self.unit_form(amount, unit), divisor)
        key = unit, self.locale.plural_form(amount.value)
        if key not in self._unit_forms:
            from babel.units import format_unit

            form = re.sub("[0-9]+", "{}", format_unit(amount.value, unit, "long", "0", self.locale))
            self._unit_forms[key] = (" " if self.spaced else "").join(form.split())
        return self._unit_forms[key]

    def measure(self, amount: Amount, unit: str) -> str:
        if unit in self.nouns:
            return self.count(amount, self.nouns[unit])
        form = self.unit_form(amount, unit)
        return form.format(self.quantity(amount, form.replace("{}", "").strip()))

    def measure_of(self, words: str, unit: str, like: Amount) -> str:
        """For an amount that is already in words. The unit takes the form that it would have after `like`."""
        form = self.unit_form(like, unit)
        return form.format(words) if "{}" in form else self.join(words, form)

    def unit_name(self, unit: str) -> str:
        return self.measure_of("", unit, Amount(1)).strip()

    def per(self, said: str, unit: str, count: int = 1) -> str:
        """An amount that is already in words, for each `count` of a unit."""
        # Babel has no function for CLDR's inflected forms, such as "{0} в секунду".
        patterns = self.locale._data["unit_patterns"]
        name = next((name for name in patterns if unit in (name, name.partition("-")[2])), "")
        form = patterns.get(name, {}).get("long", {}).get("per", "/")
        if "/" not in form and count == 1:
            return " ".join(form.split()).format(said)
        divisor = self.unit_name(unit) if count == 1 else self.measure(Amount(count), unit)
        return (self.per_form or self.join("{0}", self.words.get("per", self.words["slash"]), "{1}")).format(
            said, divisor
        )

    def part_of(self, fraction: str, unit: str, mixed: bool = False) -> str:
        """A `mixed` fraction has a whole number in it."""
        if self.of and not mixed:
            return self.millions_of(fraction, self.unit_name(unit))
        return self.measure_of(fraction, unit, Amount(2 if self.of else 1, "5"))

    def currency(self, code: str, amount: Amount) -> str:
        if code in self.nouns:
            return self.form(amount, self.nouns[code])
        from babel.numbers import get_currency_name

        return get_currency_name(code, amount.value, self.locale)

    def money(self, amount: Amount, code: str) -> str:
        if f"{code}/100" not in self.nouns or len(amount.fraction) > 2:
            return self.count(amount, self.currency(code, amount))
        whole, cents = amount._replace(fraction=""), Amount(int(amount.fraction.ljust(2, "0")))
        major, minor = self.count(whole, self.nouns[code]), self.count(cents, self.nouns[f"{code}/100"])
        return major if not cents.whole else minor if not whole.whole else major + self.and_cents + minor

    def is_adjective(self, match: Match) -> bool:
        """Whether an amount describes a noun, and so stays singular: "a five dollar bill"."""
        return False

    def is_fraction(self, above: int, below: int, match: Match) -> bool:
        """Whether it is said as "three fifths", and not as "three over five"."""
        if not above or below < 2 or above == below:
            return False
        if above > below:
            return below <= 10 and above < 100
        return below <= 100 or (below <= 10**6 and len(str(below).rstrip("0")) == 1)

    def over(self, written: str) -> str:
        """The slash in two numbers that make no such fraction."""
        return self.words.get("over", self.words["divided"])

    def with_fraction_ending(self, said: str, ending: str) -> str:
        return said

    def fraction(self, above: int, below: int) -> str:
        raise NotImplementedError

    def power(self, exponent: Amount | str, negative: bool) -> str:
        """What follows the base. The exponent may be a letter."""
        said = exponent if isinstance(exponent, str) else self.number(exponent)
        return self.words.get("^", "{}").format(self.join(self.words["minus"] * negative, said))

    def mixed(self, whole: int, above: int, below: int) -> str:
        return self.join(
            self.cardinal(whole), self.words.get("with", self.words["&"]), self.fraction(above, below)
        )

    def clock(self, hour: int, minute: int, match: Match) -> str:
        hours = self.quantity(Amount(hour), self.clock_form.replace("{}", "").strip())
        return (
            self.clock_form.format(hours, self.cardinal(minute)) if minute else self.hour_form.format(hours)
        )

    def exact_time(self, hour: int, minute: int, second: int, match: Match) -> str:
        hours, minutes, seconds = self.time_parts(hour, minute, second)
        return self.join(hours, minutes, self.words["&"], seconds)

    def time_parts(self, *parts: int) -> list[str]:
        units = ("duration-hour", "duration-minute", "duration-second")
        return [self.measure(Amount(part), unit) for part, unit in zip(parts, units, strict=True)]

    def in_half_day(self, said: str, hour: int, half: str) -> str:
        return self.half_days[half].format(said)

    def until(self, dash: Match) -> str | None:
        """The dash of a range."""
        word = self.words.get("to")
        return f" {word} " if word and self.spaced else word

    def between(self, first: str, last: str) -> str:
        """A range whose ends are already in words."""
        return self.join(first, self.words["to"], last) if "to" in self.words else f"{first}-{last}"

    def between_names(self, first: str, last: str) -> str:
        """A range of weekdays or of months."""
        return self.between(first, last)

    def is_date(self, first: int, second: int, match: Match) -> bool:
        """Of two numbers around a slash."""
        partitive = word_after(match) in ("de", "des", "du", "del", "di", "da", "do", "van", "der")
        return word_before(match).lower() in self.before_date and not (partitive and first < second)

    def day(self, day: int, match: Match) -> str:
        return self.cardinal(day)

    def year(self, year: int) -> str:
        return self.cardinal(year)

    def date(self, year: int, month: int, day: int, match: Match) -> str:
        return self.date_form.format(
            day=self.day(day, match), month=self.months[month - 1], year=self.year(year)
        )

    def day_of_month(self, month: int, day: int, match: Match) -> str:
        return self.join(self.day(day, match), self.date_link, self.months[month - 1])

    def year_of_date(self, year: int, match: Match) -> str:
        """A year that follows its month."""
        return self.join(self.date_link, self.year(year))

    def month_of_year(self, year: int, month: int, match: Match) -> str:
        return self.join(self.lone_months[month - 1], self.year_of_date(year, match))

    def is_numeral(self, match: Match) -> bool:
        """Whether these letters, which follow a word such as "chapter", are not a word themselves."""
        return True

    def section(self, number: int, word: str) -> str:
        """A Roman numeral after a `word` such as "chapter"."""
        return self.cardinal(number)

    def roman(self, number: int, match: Match) -> str | None:
        return self.cardinal(number) if len(match[0]) > 1 else None

    def opens_sentence(self, word: str) -> bool:
        """Whether this word, which has a capital, shows that even a title before it ended a sentence."""
        return False

    def lowered(self, words: str) -> str:
        return lower(words, self.dotless)

    def join(self, *words: str) -> str:
        return (" " if self.spaced else "").join(filter(None, words))

    def by_cldr(self, number: int, ruleset: str) -> str:
        """For the languages and the forms that num2words lacks or gets wrong."""
        return (
            _by_cldr(number, self.code, ruleset) if number <= _LARGEST_IN_CLDR else self.digits(str(number))
        )

    @cached_property
    def months(self) -> list[str]:
        return [self.locale.months["format"]["wide"][month] for month in range(1, 13)]

    @cached_property
    def lone_months(self) -> list[str]:
        """As they are said without a day, which in Slavic languages is another case."""
        return [self.locale.months["stand-alone"]["wide"][month] for month in range(1, 13)]

    @cached_property
    def short_months(self) -> dict[str, int]:
        """In lower case and without a full stop."""
        if not self.spaced:
            return {}
        found = {written: int(number) for written, number in self.more_months.items()}
        for context in ("format", "stand-alone"):
            names = self.locale.months[context]["abbreviated"]
            found |= {self.lowered(name).rstrip("."): number for number, name in names.items()}
        whole = set(map(self.lowered, self.months))
        return {name: number for name, number in found.items() if name not in whole}

    @cached_property
    def month_numbers(self) -> dict[str, int]:
        """Of every name, in lower case."""
        whole = [*enumerate(self.months, 1), *enumerate(self.lone_months, 1)] * self.spaced
        return {self.lowered(name): number for number, name in whole} | self.short_months

    @cached_property
    def weekdays(self) -> dict[str, str]:
        """Each name in lower case, short or whole, and the whole one."""
        days = self.locale.days["format"]
        return {
            self.lowered(days[width][day]).rstrip("."): days["wide"][day]
            for width in ("abbreviated", "wide")
            for day in range(7)
        }

    @cached_property
    def number_words(self) -> dict[str, int]:
        """The words that commonly end a number which is written out."""
        numbers = [*range(1, 20), *range(20, 101, 10), 1000]
        return {self.lowered(self.cardinal(number)).split()[-1]: number for number in reversed(numbers)}

    @cached_property
    def _numbering(self) -> re.Pattern[str]:
        return re.compile(rf"{WORD_START}({any_of(self.chapters | self.sections)})\.? ?$")

    @cached_property
    def _unit_forms(self) -> dict[tuple[str, str], str]:
        return {}

    @cached_property
    def locale(self) -> Any:
        from babel import Locale

        return Locale(self.code)


@lru_cache(4096)
def spelled(number: int | str, code: str, **options: Any) -> str:
    return " ".join(num2words(number, lang=code, **options).split())


@lru_cache(4096)
def _by_cldr(number: int, code: str, ruleset: str) -> str:
    return " ".join(_engine(code).format_number(number, ruleset_names=[f"spellout-{ruleset}"]).text.split())


@cache
def _engine(code: str) -> Any:
    from unicode_rbnf import RbnfEngine

    return RbnfEngine.for_language(code)
