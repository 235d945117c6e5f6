"""Korean."""

import re

from tritone.text.languages.base import Language
from tritone.text.languages.notation import Amount, table, text_after, text_before, word_set
from tritone.text.reading import READ, START, Match, Rule

# These count with native numerals. Other counters, some of which begin the same way, take Chinese ones.
_NATIVE = (
    "개(?![월국년])|명|시(?!즌)|살|마리|권|잔|병|장(?![을의에])|사람|가지"
    "|달(?!러)|벌|켤레|그릇|군데|곳|송이|채|척|배|번째|째|자리"
)
_WEEKDAY = "[월화수목금토일]"


class Korean(Language):
    code = "ko"
    spaced = False
    decimal_comma = False
    month_first = True
    words = table("""
        point = 점; plus = 플러스; equals = 는; times = 곱하기; divided = 나누기; less = 작다; more = 크다
        about = 약; dot = 점; slash = 슬래시; dash = 하이픈; underscore = 밑줄; number = 번호; & = 그리고
        @ = 골뱅이; # = 번호; § = 조항; or = 또는; with = 과
        ^ = 의 {}제곱; ^2 = 의 제곱; ^3 = 의 세제곱; √ = 루트; ∛ = 세제곱근; ≠ = 같지 않다; ∞ = 무한대
        π = 파이
    """) | {"minus": "마이너스 ", "to": "에서 ", "per": " 퍼 "}
    nouns = table("""
        % = {} 퍼센트; ° = {} 도; KRW = 원; USD = 달러; EUR = 유로; GBP = 파운드; JPY = 엔; CNY = 위안
        USD/100, EUR/100 = 센트; GBP/100 = 펜스; celsius = {} 도; arc-minute = 분; arc-second = 초
        permille = 퍼밀
    """)
    and_cents = " "
    scales = table("천 = 천; 만 = 만; 백만 = 백만; 천만 = 천만; 억 = 억; 조 = 조")
    ungrouped = True
    per_form = "{1}당 {0}"
    periods = table("초 = duration-second; 분 = duration-minute; 시간 = duration-hour; 일 = duration-day")
    chapters = word_set("제")
    before_code = "(?:번호|코드|자리)[는은가]?"
    half_days = table("a = 오전 {}; p = 오후 {}")
    fraction_ending = "[이가은는을를과와](?![가-힣])"

    def early_rules(self) -> list[Rule]:
        return [
            Rule(rf"{START}([1-9][0-9]?)(?={READ}[1-9][0-9]? ?(시간|{_NATIVE}))", self._range_start),
            Rule(rf"{START}(0?[1-9]|[1-9][0-9]) ?({_NATIVE})", self._counted),
            Rule(rf"{START}(0?6|10)월", lambda match: self._month(int(match[1]))),
        ]

    def word_rules(self) -> list[Rule]:
        return [Rule(rf"(?<=[일{READ}]) ?[(（]({_WEEKDAY}(?:[〜～~,·]{_WEEKDAY}){{0,6}})[)）]", _weekdays)]

    def weekday_rules(self) -> list[Rule]:
        return [
            Rule(
                rf"(?<![\w])({_WEEKDAY}[〜～~]{_WEEKDAY})(?![요0-9])", lambda match: _weekdays(match).strip()
            )
        ]

    def until(self, dash: Match) -> str:
        timed = re.search(r"[시분초일월년)）]$", text_before(dash, 1)) or re.match(
            "[0-9]+[시일월년]", text_after(dash, 6)
        )
        return "부터 " if timed else self.words["to"]

    def is_fraction(self, above: int, below: int, match: Match) -> bool:
        return not self.is_date(above, below, match)

    def is_date(self, first: int, second: int, match: Match) -> bool:
        return (
            first <= 12
            and second <= 31
            and bool(re.match(rf" ?[(（]{_WEEKDAY}|까지|부터", text_after(match, 4)))
        )

    def with_fraction_ending(self, said: str, ending: str) -> str:
        """A particle's form follows the last syllable, which in speech is that of the numerator."""
        pair = next((pair for pair in ("이가", "은는", "을를", "과와") if ending and ending in pair), None)
        return said + pair[(ord(said[-1]) - ord("가")) % 28 == 0] if pair else said

    def exact_time(self, hour: int, minute: int, second: int, match: Match) -> str:
        return f"{self.clock(hour, minute, match)} {self.cardinal(second)} 초"

    def day_of_month(self, month: int, day: int, match: Match) -> str:
        return f"{self._month(month)} {self.cardinal(day)}일"

    def month_of_year(self, year: int, month: int, match: Match) -> str:
        return f"{self.cardinal(year)}년 {self._month(month)}"

    def digits(self, digits: str) -> str:
        return super().digits(digits).replace("영", "공") if len(digits) > 1 else super().digits(digits)

    def decimal(self, amount: Amount) -> str:
        return " ".join(
            [self.cardinal(amount.whole), "점", *(self.cardinal(int(digit)) for digit in amount.fraction)]
        )

    def measure(self, amount: Amount, unit: str) -> str:
        if unit == "duration-hour" and not amount.fraction and 0 < amount.whole < 100:
            return f"{self._native(amount.whole)} 시간"
        return super().measure(amount, unit)

    def fraction(self, above: int, below: int) -> str:
        return f"{self.cardinal(below)}분의 {self.cardinal(above)}"

    def clock(self, hour: int, minute: int, match: Match) -> str:
        hours = self._native(hour) if 1 <= hour <= 12 else self.cardinal(hour)
        return f"{hours} 시 {self.cardinal(minute)} 분" if minute else f"{hours} 시"

    def date(self, year: int, month: int, day: int, match: Match) -> str:
        return f"{self.cardinal(year)}년 {self.day_of_month(month, day, match)}"

    def _native(self, number: int) -> str:
        return self.by_cldr(number, "cardinal-native-attributive")

    def _month(self, month: int) -> str:
        return {6: "유월", 10: "시월"}.get(month) or f"{self.cardinal(month)}월"

    def _range_start(self, match: Match) -> str | None:
        """In 3~5명 both ends take the counter."""
        return f"{self._native(int(match[1]))} 시간" if match[2] == "시간" else self._counted(match)

    def _counted(self, match: Match) -> str | None:
        number, counter = int(match[1]), match[2]
        if counter == "째":
            return self.by_cldr(number, "ordinal-native")
        hour = counter == "시" and not match.string.startswith("간", match.end())
        if (hour and number > 12) or match.string.endswith("제", 0, match.start()):
            return None
        return f"{'첫' if (number, counter) == (1, '번째') else self._native(number)} {counter}"


def _weekdays(match: Match) -> str:
    return " " + re.sub("[〜～~]", "부터 ", re.sub(_WEEKDAY, r"\g<0>요일", match[1]))


LANGUAGE = Korean()
