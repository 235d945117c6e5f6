"""English dates, times and years."""

import re

from tritone.text.languages.base import Language
from tritone.text.languages.notation import DAY, END, YEAR, any_of, text_after, text_before, word_set
from tritone.text.reading import READ, START, Match, Rule, word_after, word_before

_MONTHS = "January February March April May June July August September October November December"
_BEFORE_YEAR = word_set(f"""
    in since until till during circa year years early late mid spring summer autumn fall winter copyright born
    died ad {_MONTHS.lower()}""")
_COUNTED = word_set(
    "people men women children feet staff students years miles words pages times cases dollars"
)
_NOT_PLURAL = word_set(
    "as is was has his its this thus does us plus across perhaps always sometimes series census"
)
_WEEKDAYS = {
    short.lower(): day
    for day in ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
    for short in (day, day[:3], day[:4], day[:5])
}


class EnglishCalendar(Language):
    month_first = True
    months = lone_months = _MONTHS.split()
    short_months = {month[:3].lower(): number for number, month in enumerate(months, 1) if month != "May"} | {
        "sept": 9
    }
    month_words = word_set("jan mar jun")
    weekdays = _WEEKDAYS
    day_mark = None
    before_date = word_set("on due until since dated")
    hour_words = "o['’]clock|hrs?|hours|h"

    def early_rules(self) -> list[Rule]:
        month = rf"(?P<month>(?i:{any_of(self.month_numbers)}))\b"
        day = rf"(?P<day>{DAY})(?P<ending>(?i:st|nd|rd|th))?"
        weekday = r"(?:(?P<weekday>Mon|Tues?|Wed|Thu(?:rs)?|Fri|Sat|Sun)\.?(?P<comma>,?) )?"
        until = rf"(?:{READ}{{1,3}}(?P<last>{DAY})(?:st|nd|rd|th)?)?"
        year = rf"(?:(?P<gap>, ?| )(?P<year>{YEAR}){END})?"
        stop = r"(?:\.(?=,| [0-9a-z]))?"
        # A quick first look, before any name is tried.
        initial = r"\b(?=[A-Za-z]{3,9}+[.,]{0,2}[ -](?:[0-9]|[A-Z][a-z]{2,8}+\.? [0-9]))"
        return [
            Rule(
                rf"{START}(?<!:)(1[0-2]|0?[0-9])(?:[:.]([0-5][0-9])(?::00)?)? ?(?i:([ap])\.?m\b\.?)",
                self._half_day,
            ),
            Rule(
                rf"{START}(?<![$£€]){day}{until} (?P<of>of )?{month}{stop}{year}(?! {DAY}\b)",
                self._day_first,
            ),
            Rule(rf"{initial}{weekday}{month}\.? {day}{until}{END}(?![\w:%]){year}", self._month_first),
            Rule(rf"{initial}{month}-(?P<day>{DAY})(?:-(?P<year>{YEAR}))?(?![\w-])", self._hyphenated),
            Rule(rf"{initial}{month}\.? ({YEAR}){END}", self._month_and_year),
        ]

    def late_rules(self) -> list[Rule]:
        return [Rule(rf"{START}{YEAR}{END}", self._year_or_count)]

    def clock(self, hour: int, minute: int, match: Match) -> str:
        on_the_hour = "o'clock" if 1 <= hour <= 12 else "hundred"
        if hour % 24 == minute == 0:
            return "midnight"
        return f"{self.cardinal(hour)} {self._pair(minute) if minute else on_the_hour}"

    def year(self, year: int) -> str:
        century, rest = divmod(year, 100)
        if century % 10 == 0 and rest < 10:
            return self.cardinal(year)
        return f"{self.cardinal(century)} {self._pair(rest) if rest else 'hundred'}"

    def date(self, year: int, month: int, day: int, match: Match) -> str:
        return f"{self.months[month - 1]} {self.ordinal(day)}, {self.year(year)}"

    def day_of_month(self, month: int, day: int, match: Match) -> str:
        return f"{self.months[month - 1]} {self.ordinal(day)}"

    def is_date(self, first: int, second: int, match: Match) -> bool:
        before = text_before(match, 12).rstrip(" ,.(").rpartition(" ")[2]
        dated = before.lower() in self.before_date or (before.istitle() and before.lower() in _WEEKDAYS)
        return dated and word_after(match) != "of" and (first, second) not in ((9, 11), (24, 7))

    def _pair(self, number: int) -> str:
        """The second half of a year or a time."""
        return "oh " * (number < 10) + self.cardinal(number).replace("-", " ")

    def _half_day(self, match: Match) -> str:
        minute = int(match[2] or 0)
        return self.join(self.cardinal(int(match[1])), self._pair(minute) if minute else "", f"{match[3]}.m.")

    def _month(self, match: Match) -> str:
        return self.months[self.month_numbers[match["month"].lower()] - 1]

    def _hyphenated(self, match: Match) -> str | None:
        month, day = self.month_numbers[match["month"].lower()], int(match["day"])
        if match["year"]:
            return self.date(int(match["year"]), month, day, match)
        return None if match["month"].islower() else self.day_of_month(month, day, match)

    def _month_and_year(self, match: Match) -> str | None:
        if _is_verb(match):
            return None
        return f"{self._month(match)} {self.year(int(match[2]))}"

    def _days(self, match: Match) -> str:
        return " to ".join(self.ordinal(int(day)) for day in match.group("day", "last") if day)

    def _year_of(self, match: Match) -> str:
        return match["gap"] + self.year(int(match["year"])) if match["year"] else ""

    def _day_first(self, match: Match) -> str | None:
        if (match["of"] and not match["ending"]) or (_is_verb(match) and not match["year"]):
            return None
        article = "the " * (word_before(match).lower() != "the")
        return f"{article}{self._days(match)} of {self._month(match)}{self._year_of(match)}"

    def _month_first(self, match: Match) -> str | None:
        if word_before(match).lower() == "in" and not (match["ending"] or match["year"]):
            return None  # "in March 5 people came"
        if _is_verb(match) and not (match["ending"] or match["year"]):
            return None
        weekday = match["weekday"] and _WEEKDAYS[match["weekday"].lower()] + match["comma"]
        return self.join(weekday, self._month(match), self._days(match) + self._year_of(match))

    def _year_or_count(self, match: Match) -> str | None:
        number, before, following = int(match[0]), word_before(match).lower(), word_after(match)
        if following in _COUNTED:
            return None
        if before in _BEFORE_YEAR or following in ("AD", "BC", "BCE", "CE"):
            return self.year(number)
        if following.islower() and following.endswith("s") and following not in _NOT_PLURAL:
            return None
        if number % 100 == 0:
            return self.year(number) if number >= 1600 else None
        in_range = text_after(match, 1) == READ or re.search(rf"{YEAR}{READ}+$", text_before(match, 7))
        return self.year(number) if number > 1400 or in_range or before in ("from", "of", "by") else None


def _is_verb(match: Match) -> bool:
    return match["month"] in ("may", "march", "mar")
