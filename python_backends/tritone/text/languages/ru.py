"""Russian."""

import re

from tritone.text.languages.base import Language, spelled
from tritone.text.languages.notation import (
    END,
    ROMAN,
    WHOLE,
    WORD_END,
    YEAR,
    Amount,
    any_of,
    is_last,
    table,
    text_after,
    text_before,
    value_of,
    with_ending,
    word_set,
)
from tritone.text.reading import READ, START, Match, Rule, word_after, word_before

# What is written after an ordinal's hyphen: its case, and its gender or the plural.
_ENDINGS = table("""
    й, ый, ий = n m; я, ая, ья = n f; е, ое, ье = n n; го, ого = g m; му, ому = d m; м, ом = p m; ю, ую = a f
    ой = g f; ые = n p; х, ых = g p; ым = i m; ми = i p
""")
_YEAR_CASES = table("год = n; года = g; году = p; годом = i; годах = p; годов = g; годы = n")
_CENTURY_CASES = table("век = n; века = g; веке = p; веку = d; веком = i")
_SECTION_FORMS = table("главе = p f; главу = a f; главы = g f; тома = g m; томе = p m; действие = n n")
_FROM_DAY = table("к = ка; г = га; а = ы; е = я")  # the genitives of weekdays
_TIME = re.compile("[0-9]{1,2}:[0-9]{2}")
_GENITIVE = ("до", "от", "из", "около", "более", "менее", "свыше", "без", "для", "после")


class Russian(Language):
    code = "ru"
    words = table("""
        point = запятая; minus = минус; plus = плюс; equals = равно; times = умножить на
        divided = разделить на; less = меньше; more = больше; about = примерно; per = в; dot = точка
        slash = слэш; dash = дефис; underscore = подчёркивание; number = номер; & = и; @ = собака; # = номер
        § = параграф; or = или
        over = дробь; ^ = в степени {}; ^2 = в квадрате; ^3 = в кубе; √ = квадратный корень из
        ∛ = кубический корень из; ≠ = не равно; ∞ = бесконечность; π = пи
    """)
    nouns = table("""
        % = процент|процента|процентов|процента; ° = градус|градуса|градусов|градуса
        USD = доллар|доллара|долларов|доллара; EUR = евро; GBP = фунт|фунта|фунтов|фунта
        RUB = рубль|рубля|рублей|рубля; USD/100, EUR/100 = цент|цента|центов|цента
        GBP/100 = пенс|пенса|пенсов|пенса; RUB/100 = копейка|копейки|копеек|копейки
    """)
    scales = table("""
        тыс = тысяча|тысячи|тысяч|тысячи; млн = миллион|миллиона|миллионов|миллиона
        млрд = миллиард|миллиарда|миллиардов|миллиарда; трлн = триллион|триллиона|триллионов|триллиона
    """)
    units = table("""
        км = kilometer; м = meter; см = centimeter; мм = millimeter; кг = kilogram; г = gram; мг = milligram
        т = tonne; л = liter; мл = milliliter; км/ч = speed-kilometer-per-hour; м/с = speed-meter-per-second
        м², кв. м = square-meter; км² = square-kilometer; га = hectare; ч = duration-hour
        мин = duration-minute; сек = duration-second; °С = celsius; Вт = power-watt; кВт = kilowatt
        Гц = frequency-hertz; МБ, Мб = megabyte; ГБ, Гб = gigabyte; ТБ = terabyte
        коп = RUB/100; м³, куб. м = cubic-meter; кв. км = square-kilometer
        кВт·ч, кВт⋅ч = energy-kilowatt-hour
        МВт = megawatt; кГц = kilohertz; МГц = megahertz; ГГц = gigahertz; Мбит = megabit; Гбит = gigabit
        дм = decimeter; мкм = micrometer; нм = nanometer; см² = square-centimeter; см³ = cubic-centimeter
        м2 = square-meter; км2 = square-kilometer; м3 = cubic-meter; КБ, Кб = kilobyte; кДж = kilojoule
        мкг = microgram; мс = millisecond; ккал = kilocalorie; м/с² = meter-per-square-second
    """)
    currencies = table("руб, р = RUB; долл = USD")
    titles = table("""
        г-н = господин; г-жа = госпожа; д-р = доктор; проф. = профессор; ул. = улица; просп. = проспект
        т. е. = то есть; т. к. = так как; напр. = например; см. = смотрите; в т. ч. = в том числе
    """)
    abbreviations = table("""
        т. д. = так далее; т. п. = тому подобное; и др. = и другие; до н. э. = до нашей эры; н. э. = нашей эры
    """)
    labels = table("стр. = страница; д. = дом; кв. = квартира; гл. = глава; рис. = рисунок; тел. = телефон")
    feminine = r"тысяч|минут|\w*секунд|копе|тонн|килокалор"
    before_feminine = table("одного = одной; один = одна; два = две")
    durations = table("д = duration-day; м = duration-minute; с = duration-second")
    per_form = "{0} на {1}"
    periods = table("""
        с = duration-second; час = duration-hour; сут, сутки, день = duration-day; нед = duration-week
        мес, месяц = duration-month; год = duration-year
    """)
    agreement = (
        (r"(?:мужчин|пап|дяд|дедушк|юнош|врем|им|кофе|рубл|дн|пут|час|раз|год)[аяуюиы]?", {}),
        (r"\w+[ая]|ночь|дочь|мать|дверь|часть|вещь|тетрадь|жизнь|\w+ость", table("один = одна")),
        (r"\w+[ую]", table("один = одну")),
        (r"\w+(?:о|[иьц]е)", table("один = одно")),
        (r"\w+[ыи]", table("одного = одной; два = две")),
    )
    not_nouns = word_set(
        "на за из по до ко со во но то или при для это его она они мы вы ты равно было были либо если минус"
    )
    chapters = word_set("гл глава главе главу главы псалом том тома томе")
    sections = word_set(
        "акт действие дом книга номер пункт раздел рисунок серия статья страница сцена таблица урок часть шаг"
    )
    before_code = "код|пин|индекс"
    more_months = table("фев = 2; сен = 9; ноя, нояб = 11")

    def early_rules(self) -> list[Rule]:
        noun = rf"({any_of(_YEAR_CASES)}{WORD_END}|гг?\.|гг?{WORD_END})"
        year = rf"{START}(?:({YEAR})[-–—])?({YEAR}|[1-9][0-9]{{2}}(?= году)) ?{noun}"
        return [
            Rule(year, self._year),
            Rule(rf"{START}({WHOLE})-([а-я]{{1,3}}){WORD_END}", self._suffixed),
            Rule(rf"{START}[0-9]{{1,2}}(?= век)", lambda match: self._century(int(match[0]), match)),
            Rule(
                rf"{START}(?<=\b[Вв] ){YEAR}(?<!00)(?=[.,;:)]|$){END}", lambda m: _ordinal(int(m[0]), "p m")
            ),
        ]

    def late_rules(self) -> list[Rule]:
        kopecks = rf"{START}(?<={READ} )([0-9]{{1,2}}) ?к\.(?! [0-9])"
        return [
            Rule(kopecks, lambda m: self.count(Amount(int(m[1])), self.nouns["RUB/100"]) + "." * is_last(m))
        ]

    def numeral_rules(self) -> list[Rule]:
        return [Rule(rf"\b(?:({ROMAN})[-–—])?({ROMAN}) вв?\.", self._short_century)]

    def until(self, dash: Match) -> str | None:
        """Other ranges are said with no word between their ends."""
        timed = re.search("[0-9]:[0-9]{2}$", text_before(dash, 4)) and _TIME.match(text_after(dash, 5))
        return " до " if timed else None

    def between_names(self, first: str, last: str) -> str:
        first = dict(zip(self.lone_months, self.months, strict=True)).get(first) or with_ending(
            first, _FROM_DAY
        )
        return f"{'со' if first.startswith(('вт', 'ср')) else 'с'} {first} по {with_ending(last, {'а': 'у'})}"

    def in_context(self, amount: Amount, match: Match) -> Amount:
        return amount._replace(genitive=not amount.fraction and word_before(match).lower() in _GENITIVE)

    def number(self, amount: Amount) -> str:
        return spelled(amount.whole, "ru", case="g") if amount.genitive else super().number(amount)

    def decimal(self, amount: Amount) -> str:
        if len(amount.fraction) > 6 or not int(amount.fraction) or amount.whole >= 10**9:
            return super().decimal(amount)
        return spelled(f"{amount.whole}.{amount.fraction.rstrip('0')}", "ru")

    def fraction(self, above: int, below: int) -> str:
        one = self.plural(Amount(above)) == "one"
        return f"{self.quantity(Amount(above), 'минута')} {_ordinal(below, 'n f' if one else 'g p')}"

    def clock(self, hour: int, minute: int, match: Match) -> str:
        before, opens = word_before(match).lower(), re.match(f"{READ}+{_TIME.pattern}", text_after(match, 8))
        closes = re.search(f":[0-9]{{2}}{READ}+$", text_before(match, 6))
        genitive = bool(opens or closes) or before in ("с", "со", *_GENITIVE)
        hours, since = Amount(hour, genitive=genitive), "с" * bool(opens and before not in ("с", "со", "от"))
        if not minute:
            return self.join(since, self.count(hours, "час|часа|часов|часа"))
        minutes = self.quantity(Amount(minute, genitive=genitive), "минут" * genitive)
        return self.join(since, self.number(hours), "ноль" * (minute < 10), minutes)

    def day(self, day: int, match: Match) -> str:
        return _ordinal(
            day,
            {"к": "d n", "по": "n n", "на": "n n", "сегодня": "n n"}.get(word_before(match).lower(), "g n"),
        )

    def date(self, year: int, month: int, day: int, match: Match) -> str:
        named = word_after(match) in ("года", "г")
        return self.join(
            self.day(day, match), self.months[month - 1], _ordinal(year, "g m"), "года" * (not named)
        )

    def year_of_date(self, year: int, match: Match) -> str:
        return _ordinal(year, "g m")

    def section(self, number: int, word: str) -> str:
        return _ordinal(
            number, _SECTION_FORMS.get(word, "n f" if word.endswith(("а", "я", "ь", "гл")) else "n m")
        )

    def exact_time(self, hour: int, minute: int, second: int, match: Match) -> str:
        return self.join(*self.time_parts(hour, minute, second))

    def word_rules(self) -> list[Rule]:
        return [Rule(rf"(?<={READ}) ?г\.", lambda match: " года" + "." * (match.end() == len(match.string)))]

    def roman(self, number: int, match: Match) -> str | None:
        name = word_before(match)
        if century := self._century(number, match):
            return century
        if re.fullmatch("[А-Я][а-яё]+", name):
            return _ordinal(
                number,
                "n f"
                if name.endswith(("ина", "ета", "ия", "лава", "асть"))
                else "g m"
                if name.endswith(("а", "я"))
                else "n m",
            )
        return super().roman(number, match)

    def _century(self, number: int, match: Match) -> str | None:
        case = _CENTURY_CASES.get(word_after(match))
        return case and _ordinal(number, f"{case} m")

    def _short_century(self, match: Match) -> str:
        inside = word_before(match).lower() in ("в", "во")
        numbers = [_ordinal(value_of(each), "p m" if inside else "g m") for each in match.group(1, 2) if each]
        noun = ("веках" if inside else "веков") if match[1] else ("веке" if inside else "века")
        return f"{'-'.join(numbers)} {noun}" + "." * is_last(match)

    def _year(self, match: Match) -> str | None:
        noun, before = match[3], word_before(match).lower()
        if noun == "г" and match[2].endswith("00") and before != "в":
            return None  # grams
        if noun not in _YEAR_CASES:
            inside = before in ("в", "во", "к")
            noun = ("годах" if inside else "годов") if match[1] else ("году" if inside else "года")
        case = "d" if before == "к" else _YEAR_CASES[noun]
        years = "-".join(_ordinal(int(year), f"{case} m") for year in match.group(1, 2) if year)
        return f"{years} {noun}" + "." * (match[3].endswith(".") and match.end() == len(match.string))

    def _suffixed(self, match: Match) -> str | None:
        number, ending = value_of(match[1]), match[2]
        decade = number % 10 == 0 and number > 10
        if ending in ("ти", "ух", "ех", "ёх") or (ending in ("х", "ми") and not decade):
            return spelled(number, "ru", case="g")
        if ending == "е" and decade and not word_after(match).endswith(("о", "е")):
            return _ordinal(number, "n p")
        if (
            ending == "й"
            and word_before(match).lower() in ("в", "на", "по", "к", "из", "до")
            and word_after(match).endswith(("е", "и", "ы"))
        ):
            return _ordinal(number, "g f")
        return _ordinal(number, _ENDINGS[ending]) if ending in _ENDINGS else None


def _ordinal(number: int, form: str) -> str:
    case, gender = form.split()
    plural = gender == "p"
    return spelled(number, "ru", to="ordinal", case=case, gender="m" if plural else gender, plural=plural)


LANGUAGE = Russian()
