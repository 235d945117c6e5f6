"""Mandarin Chinese."""

import re

from tritone.text.languages.base import Language
from tritone.text.languages.notation import END, YEAR, Amount, table, word_set
from tritone.text.reading import READ, START, Match, Rule

_MEASURE_WORDS = (
    "[个個位只本张張条條件次天周岁歲名人辆輛台家种種块塊元杯瓶点點倍份斤米万萬亿億千百]"
    "|小时|小時|分钟|分鐘|公[里斤]|年(?![级級])"
)


class Chinese(Language):
    code = "zh"
    spaced = False
    decimal_comma = False
    month_first = True
    words = table("""
        point = 点; minus = 负; to = 到; plus = 加; equals = 等于; times = 乘; divided = 除以; less = 小于
        more = 大于; about = 约; per = 每; dot = 点; slash = 斜杠; dash = 横杠; underscore = 下划线
        number = 第; & = 和; @ = 艾特; # = 井号; § = 节; or = 或; with = 又
        ^ = 的{}次方; ^2 = 的平方; ^3 = 的立方; √ = 根号; ∛ = 三次根号; ≠ = 不等于; ∞ = 无穷大; π = 派
    """)
    nouns = table("""
        % = 百分之{}; ° = 度; CNY = 元; USD = 美元; EUR = 欧元; GBP = 英镑; JPY = 日元; KRW = 韩元
        USD/100 = 美分; permille = 千分之{}; arc-minute = 分; arc-second, duration-second = 秒
    """)
    and_cents = ""
    scales = table("千 = 千; 万, 萬 = 万; 百万 = 百万; 千万 = 千万; 亿, 億 = 亿; 万亿 = 万亿")
    currencies = table("¥ = CNY")
    full_stop = "。"
    ungrouped = True
    per_form = "每{1}{0}"
    periods = table("秒 = duration-second; 分钟 = duration-minute; 小时 = duration-hour; 天 = duration-day")
    chapters = word_set("第")
    before_code = "(?:[单编账帐卡尾証证]号|号码|[证密编]码|邮编|电话)[是为]?"
    half_days = table("a = 上午{}; p = 下午{}")

    def early_rules(self) -> list[Rule]:
        year = rf"{START}(?:{YEAR}(?<!1000)|0[0-9])(?=(?:{READ}[0-9]{{4}})? ?年)"
        return [
            Rule(
                rf"{START}(?:(?<=公元)|(?<=公元前))[0-9]{{4}}(?<!00)(?=年)",
                lambda match: self.digits(match[0]),
            ),
            Rule(rf"{START}(?<=[点點时時分])0[1-9](?=[分秒])", lambda match: self.digits(match[0])),
            Rule(rf"{START}(?<=第)[0-9]{{3,9}}{END}", lambda match: self._spelled(int(match[0]))),
            Rule(year, lambda match: self.digits(match[0])),
            Rule(rf"{START}(?<!第)2(?=(?:{READ}[3-9])? ?(?:{_MEASURE_WORDS}))", lambda _: "两"),
            Rule(rf"{START}1[3-9][0-9]{{9}}{END}", lambda match: self.digits(match[0])),
        ]

    def cardinal(self, number: int) -> str:
        return re.sub("(?<![十零])二(?=[百千万亿])", "两", self._spelled(number))

    def section(self, number: int, word: str) -> str:
        return self._spelled(number)

    def is_fraction(self, above: int, below: int, match: Match) -> bool:
        return True

    def exact_time(self, hour: int, minute: int, second: int, match: Match) -> str:
        return f"{self.clock(hour, minute, match)}{self.cardinal(second)}秒"

    def day_of_month(self, month: int, day: int, match: Match) -> str:
        return f"{self.cardinal(month)}月{self.cardinal(day)}日"

    def month_of_year(self, year: int, month: int, match: Match) -> str:
        return f"{self.digits(str(year))}年{self.cardinal(month)}月"

    def quantity(self, amount: Amount, noun: str) -> str:
        return "两" if amount == Amount(2) and noun != self.nouns["%"] else self.number(amount)

    def fraction(self, above: int, below: int) -> str:
        return f"{self.cardinal(below)}分之{self.cardinal(above)}"

    def clock(self, hour: int, minute: int, match: Match) -> str:
        minutes = f"{'零' * (minute < 10)}{self.cardinal(minute)}分" if minute else ""
        return self.count(Amount(hour), "点") + minutes

    def date(self, year: int, month: int, day: int, match: Match) -> str:
        return f"{self.digits(str(year))}年{self.day_of_month(month, day, match)}"

    def _spelled(self, number: int) -> str:
        """From 亿 on, CLDR's rules leave out some zeros, and count in 兆."""
        high, low = divmod(number, 10**8)
        if not high:
            return self.by_cldr(number, "cardinal")
        rest = re.sub("^十", "一十", self._spelled(low)) if low else ""
        return f"{self._spelled(high)}亿{'零' * (0 < low < 10**7)}{rest}"


LANGUAGE = Chinese()
