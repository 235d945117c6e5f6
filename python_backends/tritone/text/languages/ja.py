"""Japanese. Numbers become kanji, which the romaniser reads together with their counters."""

import re

from tritone.text.languages.base import Language
from tritone.text.languages.notation import table, text_after, word_set
from tritone.text.reading import READ, START, Match, Rule

_WEEKDAY = "[月火水木金土日祝]"


class Japanese(Language):
    code = "ja"
    spaced = False
    decimal_comma = False
    month_first = True
    words = table("""
        point = 点; minus = マイナス; to = から; plus = プラス; equals = イコール; times = かける
        divided = わる; less = 小なり; more = 大なり; about = 約; dot = ドット; slash = スラッシュ
        dash = ハイフン; underscore = アンダーバー; number = ナンバー; & = アンド; @ = アット; # = シャープ
        § = セクション; or = または; with = と
        per = 毎; ^ = の{}乗; √ = ルート; ∛ = 三乗根; ≠ = ノットイコール; ∞ = 無限大; π = パイ
    """)
    nouns = table("""
        % = パーセント; ° = 度; JPY = 円; USD = ドル; EUR = ユーロ; GBP = ポンド; KRW = ウォン; CNY = 元
        USD/100, EUR/100 = セント; GBP/100 = ペンス; celsius = 度
    """)
    and_cents = ""
    scales = table("千 = 千; 万 = 万; 百万 = 百万; 千万 = 千万; 億 = 億; 兆 = 兆")
    full_stop = "。"
    ungrouped = True
    periods = table("秒 = duration-second; 分 = duration-minute; 時間 = duration-hour")
    chapters = word_set("第")
    before_code = "(?:番号|コード|〒|下[4四]桁)[はが]?"
    half_days = table("a = 午前{}; p = 午後{}")

    def early_rules(self) -> list[Rule]:
        return [Rule(rf"{START}10分(?!の)", lambda _: self._minutes(10))]

    def word_rules(self) -> list[Rule]:
        return [Rule(rf"(?<=[日{READ}]) ?[(（]({_WEEKDAY}(?:[〜～~・、]{_WEEKDAY}){{0,6}})[)）]", _weekdays)]

    def weekday_rules(self) -> list[Rule]:
        days = f"(?<![0-9一-九十])({_WEEKDAY}[〜～~]{_WEEKDAY})(?![曜0-9])"
        return [Rule(days, _weekdays)]

    def cardinal(self, number: int) -> str:
        """A thousand of 万 or more takes a "one"."""
        return re.sub("(?:^|(?<=[億兆京]))千(?=.*[万億兆京])", "一千", super().cardinal(number))

    def is_fraction(self, above: int, below: int, match: Match) -> bool:
        return not self.is_date(above, below, match)

    def is_date(self, first: int, second: int, match: Match) -> bool:
        return (
            first <= 12
            and second <= 31
            and bool(re.match(rf" ?[(（]{_WEEKDAY}|まで|から", text_after(match, 4)))
        )

    def exact_time(self, hour: int, minute: int, second: int, match: Match) -> str:
        return f"{self.clock(hour, minute, match)}{self.cardinal(second)}秒"

    def day_of_month(self, month: int, day: int, match: Match) -> str:
        return f"{self.cardinal(month)}月{self.cardinal(day)}日"

    def month_of_year(self, year: int, month: int, match: Match) -> str:
        return f"{self.cardinal(year)}年{self.cardinal(month)}月"

    def digits(self, digits: str) -> str:
        """Kanji side by side would be read as one number or word."""
        return " ".join("ゼロ" if digit == "0" else self.cardinal(int(digit)) for digit in digits)

    def decimals(self, digits: str) -> str:
        return super().digits(digits)

    def fraction(self, above: int, below: int) -> str:
        return f"{self.cardinal(below)}分の{self.cardinal(above)}"

    def clock(self, hour: int, minute: int, match: Match) -> str:
        return f"{self.cardinal(hour)}時{self._minutes(minute) if minute else ''}"

    def date(self, year: int, month: int, day: int, match: Match) -> str:
        return f"{self.cardinal(year)}年{self.day_of_month(month, day, match)}"

    def _minutes(self, minutes: int) -> str:
        """十分 also spells "enough", and is read so."""
        return "じゅっぷん" if minutes == 10 else f"{self.cardinal(minutes)}分"


def _weekdays(match: Match) -> str:
    days = re.sub("[〜～~]", "から", re.sub("[月火水木金土日]", r"\g<0>曜日", match[1]))
    return days.replace("祝", "祝日")


LANGUAGE = Japanese()
