"""Dates and times of day."""

import re

from tritone.text.characters import LETTER
from tritone.text.languages.base import Language
from tritone.text.languages.notation import (
    DAY,
    END,
    HOUR,
    MINUTE,
    MONTH,
    WORD_END,
    YEAR,
    Amount,
    any_of,
    is_last,
    text_before,
)
from tritone.text.reading import READ, START, Match, Rule, Stage, word_after

_LINK = r"(?:del? )?"  # as in "3 de mayo"
_COUNTED = "set"  # the one short month that is also a noun which follows a number
_DAY_BEFORE = re.compile(rf"(?:{READ}|[0-9][º°]?) {_LINK}$")
_QUARTER = "(?:[03]0|[14]5)"
# Opening hours, such as 9.00-17.30, with no currency or unit beside them.
_HOURS = re.compile(
    rf"(?<![0-9.€$£])(?<![€$£] ){HOUR}\.{_QUARTER}(?:{READ}{{1,3}}|[-–])(?:1[2-9]|2[0-4])\.{_QUARTER}"
    rf"{END}(?! ?(?:[%°€$£₺]|{LETTER}{{1,4}}\b))"
)
_YEAR_AFTER = re.compile(rf"\.? {_LINK}(?:{READ}{{4}}|{YEAR}{END})")


def date_stages(language: Language) -> list[Stage]:
    """Dates that are all digits, or that are one word, such as 03-Feb-2002."""

    def date(match: Match) -> str | None:
        year, month, day = (int(match[part]) for part in ("year", "month", "day"))
        year_last = match.start("year") > match.start()
        if year_last and (month > 12 or (language.month_first and match["mark"] != "." and day <= 12)):
            month, day = day, month
        if len(match["year"]) == 2:
            padded = len(match["day"]) == len(match["month"]) == 2 and language.decimal_comma
            if match["mark"] != "/" and not padded:
                return None  # more likely a version or a score
            year = _in_full(year)
        if month > 12:
            return None
        return language.date(year, month, day, match) + ", " * bool(match.groupdict().get("time"))

    def named(match: Match) -> str | None:
        month = language.month_numbers.get(language.lowered(match["month"]))
        return language.date(_in_full(int(match["year"])), month, int(match["day"]), match) if month else None

    def without_day(match: Match) -> str | None:
        if match["month"][0] != "0" and match["year"].endswith("00"):
            return None  # a fraction or a range
        return language.month_of_year(int(match["year"]), int(match["month"]), match)

    def without_year(match: Match) -> str | None:
        """A leading zero shows that this is no fraction and no range, and so may the word before it."""
        day, month = int(match[1]), int(match[3])
        padded = len(match[1]) == len(match[3]) == 2 and "0" in (match[1][0], match[3][0])
        if not (padded or (match[2] == "/" and language.is_date(day, month, match))):
            return None
        if month > 12 or (language.month_first and day <= 12):
            month, day = day, month
        return language.day_of_month(month, day, match) if month <= 12 else None

    gap = " ?" * (language.decimal_comma or language.code == "ko")  # as in Czech and Hungarian
    mark = rf"(?P<mark>[-/·]|\.{gap})"
    start, end = rf"{START}(?<![0-9][-/])", rf"{END}(?![-/][0-9])"
    alone, no_time = (
        rf"{start}(?<![0-9]:)(?<![A-Za-z]-)",
        rf"{end}(?!:[0-9]| ?(?:{language.hour_words}){WORD_END})",
    )
    year = "(?P<year>[12][0-9]{3}|[0-9]{2})"
    year_first = rf"(?P<year>[12][0-9]{{3}}){mark}(?P<month>{MONTH})(?P=mark)(?P<day>{DAY})"
    own_stop = r"(?:\.(?=,| [a-z]| ?[(가-힣]))?" * (language.code in ("hu", "ko"))
    rules = [
        Rule(start + year_first + end + own_stop + "(?P<time>T(?=[0-9]{2}:))?", date),
        Rule(rf"{start}(?P<day>{DAY}){mark}(?P<month>{DAY})(?P=mark){year}{end}", date),
        Rule(rf"{start}(?P<day>{DAY})([-/])(?P<month>{LETTER}{{3,12}})\.?\2{year}{end}", named),
        Rule(rf"{start}(?P<year>{YEAR})-(?P<month>{LETTER}{{3,12}})-(?P<day>{DAY}){end}", named),
        Rule(rf"{alone}(?P<month>0[1-9]|1[0-2])[-/](?P<year>(?:19|20)[0-9]{{2}}){end}", without_day),
        Rule(rf"{alone}({DAY})([-/])({DAY}){no_time}", without_year),
    ]
    return [Stage(re.compile("[0-9][-/.·]"), rules)]


def day_stages(language: Language) -> list[Stage]:
    """The day and the year around a month's name. Each is read apart, and so keeps its place in the text."""
    if language.day_mark is None or not language.month_numbers:
        return []
    name = f"(?i:{any_of(language.month_numbers)}){WORD_END}"
    day_and_month = re.compile(rf"[0-9]\w?\w?\.? {name}\.? $")

    def year(match: Match) -> str | None:
        dated = day_and_month.search(text_before(match))
        return language.year_of_date(int(match[0]), match) if dated else None

    def day(match: Match) -> str | None:
        is_word = language.lowered(match["month"]) in language.month_words
        stop = match.string.startswith(".", match.end("month")) and match["month"] != _COUNTED
        if is_word and not (stop or _YEAR_AFTER.match(match.string, match.end("month"))):
            return None
        if match["last"]:  # "3-5 May"
            return language.day(int(match[1]), match)
        return language.join(language.day(int(match[1]), match), "" if match["link"] else language.date_link)

    last = rf"(?P<last>[-–{READ}]{{1,3}}{DAY}{language.day_mark})?"
    days = rf"{START}({DAY}){language.day_mark}(?={last} (?P<link>{_LINK})(?P<month>{name}))"
    return [Stage(re.compile("[0-9]"), [Rule(rf"{START}{YEAR}{END}", year), Rule(days, day)])]


def month_stages(language: Language) -> list[Stage]:
    """Months that are written short."""

    def month(match: Match) -> str | None:
        written = language.lowered(match[1])
        if written not in language.short_months:
            return None
        has_day, stop = _DAY_BEFORE.search(text_before(match)), match[2]
        has_year = _YEAR_AFTER.match(match.string, match.end(1))
        if written in language.month_words:
            known = (has_year and (has_day or stop)) or (has_day and stop and match[1] != _COUNTED)
        else:
            known = has_day or has_year or stop
        if not known:
            return None
        ends = stop and (is_last(match) or word_after(match)[:1].isupper())
        names = language.months if has_day else language.lone_months
        return names[language.short_months[written] - 1] + "." * bool(ends)

    short = f"(?i:{any_of(language.short_months)})"
    # Looking back from a digit or a full stop is far quicker than trying each word.
    sizes = sorted({len(name) for name in language.short_months})
    behind = "|".join(
        f"(?<=(?i:{any_of(name for name in language.short_months if len(name) == size)}).)" for size in sizes
    )
    needs = rf"[. ](?:(?:(?<=\.)|(?={_LINK}[0-9{READ}]))(?:{behind})|(?<=[0-9{READ}º°e].){short}\b)"
    rule = Rule(rf"\b(?<![.'’])({short}){WORD_END}(?!['’])(\.(?!{LETTER}))?", month)
    return [Stage(re.compile(needs), [rule])] * bool(language.short_months)


def time_stages(language: Language) -> list[Stage]:
    hour_word = rf" ?(?:{language.hour_words}){WORD_END}"
    announced = re.compile(rf"(?i)\b(?:{language.before_time}) (?:[0-9.]{{4,5}}{READ}{{1,3}})?$")
    followed = re.compile(rf"(?:{READ}{{1,3}}[0-9.]{{4,5}})?{hour_word}")

    def time(match: Match) -> str | None:
        hour, minute, second = int(match[1]), int(match[2] or 0), int(match[3] or 0)
        said = (
            language.exact_time(hour, minute, second, match)
            if second
            else language.clock(hour, minute, match)
        )
        return language.in_half_day(said, hour, match["half"].lower()) if match["half"] else said

    def dotted(match: Match) -> str | None:
        """Only its neighbours tell 9.30 from a decimal."""
        around = match.string[max(match.start() - 10, 0) : match.end(2) + 14]
        known = language.decimal_comma and (
            followed.match(match.string, match.end(2)) or _HOURS.search(around)
        )
        return time(match) if known or match["half"] or announced.search(text_before(match)) else None

    def hours_and_minutes(match: Match) -> str:
        """As 2h30 is said, whether it is a time or a duration."""
        hours = language.measure(Amount(int(match[1])), "duration-hour")
        return language.join(hours, language.cardinal(int(match[2])) if match[2] != "00" else "")

    half = (
        r" ?(?i:(?P<half>[ap])\.? ?m(?![a-z])(?:\.(?= [a-z]|,))?)" if language.half_days else "(?P<half>(?!))"
    )
    end = rf"{END}(?!:[0-9])(?:{hour_word})?(?:{half})?"
    rules = [
        Rule(rf"{START}(?<![0-9]:)({HOUR})[:：]({MINUTE})(?:[:：]({MINUTE}))?{end}", time),
        Rule(rf"{START}({HOUR})\.({MINUTE})()(?! ?[%€$£]){end}", dotted),
    ]
    hours = [
        Rule(rf"{START}(?<![:：])(1[0-2]|0?[1-9])()(){half}", time),
        Rule(rf"{START}({HOUR})h({MINUTE}){END}{WORD_END}", hours_and_minutes),
    ]
    return [Stage(re.compile("[0-9][:：.][0-5]"), rules), Stage(re.compile("[0-9] ?[hAaPp]"), hours)]


def _in_full(year: int) -> int:
    return year if year > 99 else year + (2000 if year < 50 else 1900)
