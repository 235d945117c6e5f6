"""Sets small enough to read whole, in every language. Babel writes the dates as each language does."""

import re
from datetime import date, timedelta

import pytest
from babel.dates import format_date, format_skeleton
from num2words import num2words

from tritone.text import languages
from tritone.text.normalize import read

pytestmark = pytest.mark.parametrize("code", languages.LIMITS)

MINUTES = [(hour, minute) for hour in range(24) for minute in range(60)]
DAYS = [date(2024, 1, 1) + timedelta(days) for days in range(366)]
HOUR_WORDS = {"cs": "hod", "de": "Uhr", "fr": "h", "hi": "बजे", "hu": "óra", "nl": "uur", "pt": "h"}
CHAPTERS = {
    **{"ar": "الفصل {}", "cs": "Kapitola {}", "de": "Kapitel {}", "en": "Chapter {}", "es": "Capítulo {}"},
    **{"fr": "Chapitre {}", "hi": "अध्याय {}", "hu": "{}. fejezet", "it": "Capitolo {}", "ja": "第{}章"},
    **{"ko": "제{}장", "nl": "Hoofdstuk {}", "pl": "Rozdział {}", "pt": "Capítulo {}", "ru": "Глава {}"},
    **{"tr": "Bölüm {}", "zh": "第{}章"},
}
# These say a chapter's numeral as an ordinal, with num2words's options for it.
ORDINAL_CHAPTERS = {"it": {}, "pl": {}, "ru": {"gender": "f"}}


def said(text, code):
    return read(text, code).text.lower()


def letters(text):
    return re.sub(r"[-\s.,]", "", text)


def roman(number):
    ones = ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"]
    places = zip(f"{number:04}", ("M??", "CDM", "XLC", "IVX"), strict=True)
    return "".join(ones[int(digit)].translate(str.maketrans("IVX", signs)) for digit, signs in places)


def test_each_minute_of_the_day(code):
    readings = {(hour, minute): said(f"{hour}:{minute:02}", code) for hour, minute in MINUTES}
    zero, numbers = said("0", code), [letters(said(str(number), code)) for number in range(60)]
    if code == "ar":  # which has twelve hours, and no word for the morning unless one is written
        readings = {time: reading for time, reading in readings.items() if time[0]}
    assert len(set(readings.values())) == len(readings)
    for (hour, minute), reading in readings.items():
        assert not re.search("[0-9:]", reading)
        if minute == 0:
            assert hour == 0 or zero not in reading
        elif (code, minute) not in [("ja", 10), ("ar", 1), ("ar", 2), *(("ar", n) for n in range(3, 11))]:
            assert numbers[minute] in letters(reading), reading
        if hour < 10:
            assert said(f"0{hour}:{minute:02}", code) == reading
        if code in HOUR_WORDS:
            assert said(f"{hour}:{minute:02} {HOUR_WORDS[code]}", code) == reading
        if code == "de":
            hours = "ein" if hour == 1 else num2words(hour, lang="de")
            assert reading == f"{hours} uhr {num2words(minute, lang='de') if minute else ''}".strip()


def test_each_day_of_the_year(code):
    readings = [said(day.isoformat(), code) for day in DAYS]
    assert len(set(readings)) == len(DAYS)
    for day, reading in zip(DAYS, readings, strict=True):
        assert not re.search("[0-9]", reading)
        if languages.load(code).spaced:
            assert format_date(day, "MMMM", code).lower() in reading
        whole, short = (said(format_skeleton(form, day, locale=code), code) for form in ("yMMMMd", "yMMMd"))
        assert not re.search("[0-9]", whole)
        assert letters(short) == letters(whole)
        padded = re.sub(r"(?<![0-9])(?=[0-9](?![0-9]))", "0", format_skeleton("yMMMMd", day, locale=code))
        assert said(padded, code) == whole


def test_each_roman_numeral(code):
    numbers, chapter = range(1, 4000), CHAPTERS[code].format
    # One long text is read much sooner than thousands of short ones.
    readings = said("; ".join(chapter(roman(number)) for number in numbers), code).split(";")
    for number, reading in zip(numbers, readings, strict=True):
        if code in ORDINAL_CHAPTERS or (code == "pt" and number <= 10):
            words = num2words(number, lang=code, to="ordinal", **ORDINAL_CHAPTERS.get(code, {}))
        elif code == "hu":
            words = languages.load(code).ordinal(number)
        else:
            words = (
                languages.load(code).cardinal(number).replace("两", "二")
            )  # which counts, and never numbers
        expected = chapter(words.replace("dicott", "diciott")).lower()
        assert letters(reading) == letters(expected), roman(number)
