"""Numbers as they are written, alone or with a currency or a unit."""

import re
from collections.abc import Collection
from functools import cache

from tritone.text.characters import LETTER
from tritone.text.languages.base import Language
from tritone.text.languages.notation import END, MANY, WORD_END, WORD_START, Amount, any_of, table, value_of
from tritone.text.reading import READ, START, Match, Rule, Stage, word_after
from tritone.text.rules import units
from tritone.text.rules.units import STOP

CURRENCIES = table("""
    $, US$ = USD; € = EUR; £ = GBP; ¥ = JPY; ₹ = INR; ₽ = RUB; ₩ = KRW; ₺ = TRY; ₴ = UAH; ₪ = ILS; ₫ = VND
    ฿ = THB; ₱ = PHP; ₦ = NGN; R$ = BRL; C$, CA$ = CAD; A$, AU$ = AUD; NZ$ = NZD; HK$ = HKD; zł = PLN
    Kč = CZK; MX$, Mex$, mex$ = MXN; S$ = SGD; NT$ = TWD; ₡ = CRC; ₧ = ESP; ₲ = PYG
    ₸ = KZT; ₾ = GEL
""")
_CODES = """
    AED ARS AWG BGN BOB CAD CLP COP CRC DKK DOP EGP GTQ IDR ILS ISK KES KWD MAD MYR NGN NIO NOK PAB PEN
    PKR PYG QAR RON RUB SAR SEK UAH UYU VND AUD SGD THB TWD ZAR"""
_CASELESS_CODES = "BRL CHF CNY CZK EUR GBP HKD HUF INR JPY KRW MXN NZD PLN USD"  # which spell no word
# After money in any language, as powers of ten.
_MAGNITUDES = {"k": 3, "m": 6, "mn": 6, "million": 6, "b": 9, "bn": 9, "t": 12, "tn": 12}
_GROUPED = {
    mark: re.compile(rf"([1-9][0-9]{{0,2}}(?:{groups}))(?:[{point}]([0-9]+))?")
    for mark, groups, point in [
        (",", r"(?:,[0-9]{3}){1,7}|(?:,[0-9]{2}){1,5},[0-9]{3}", "."),  # the second is India's way
        (".", r"(?:\.[0-9]{3}){1,7}", ","),
        (" ", r"(?:[ '’][0-9]{3}){1,7}", ".,"),
    ]
}
_PADDING = re.compile("^0(?=[0-9](?![0-9]))")
_PLAIN = re.compile(r"(0|[1-9][0-9]{0,14})?(?:[.,]([0-9]+))?")


def amount_pattern(language: Language) -> str:
    # Where a space does not usually group digits, "5 100" is two numbers, but "5 000" is still one.
    group = "[0-9]{3}" if language.decimal_comma else "0[0-9]{2}"
    spaced = rf"[1-9][0-9]{{0,2}}(?: {group}|['’][0-9]{{3}}){{1,7}}"
    spaced = rf"(?:[1-9][0-9]?(?: [0-9]{{3}}){{2,7}}|{spaced})(?:[.,][0-9]{{1,15}})?"
    point_first = rf"(?<![^ ({READ}$£€√])\.[0-9]{{1,15}}"
    return rf"(?:{START}(?:{spaced}|[0-9]{{1,15}}+(?:[.,][0-9]{{1,30}}+){{0,7}}+)|{point_first}){END}"


def parse(written: str, language: Language) -> Amount | None:
    """None for what is no amount, such as 1.2.3 or 007."""
    plain = _PLAIN.fullmatch(written)
    marks = ",. "
    if plain and not written.endswith((",000", ".000") if language.decimal_comma else ",000"):
        # One mark before three digits may be of either kind, and the language decides.
        marks = "" if language.code == "ru" else "." if language.decimal_comma else ","
    match = next(filter(None, (_GROUPED[mark].fullmatch(written) for mark in marks)), plain)
    return match and Amount(int(re.sub("[^0-9]", "", match[1] or "0")), match[2] or "")


def read(match: Match, language: Language) -> Amount | None:
    """Where the text shows that it is an amount, one leading zero means nothing: 09%."""
    amount = parse(_PADDING.sub("", match["amount"]), language)
    return amount and language.in_context(amount, match)


def currencies_of(language: Language) -> dict[str, str]:
    codes = {code: code for code in f"{_CODES} {_CASELESS_CODES}".split()}
    return (
        codes
        | {code.lower(): code for code in _CASELESS_CODES.split()}
        | CURRENCIES
        | {**language.currencies}
    )


def range_stages(language: Language) -> list[Stage]:
    """Ranges whose two ends share a currency, or a word that is said before both: $5-10, 百分之十到十五."""
    reader = _reader(language)
    low = rf"(?P<low>{amount_pattern(language)})(?:[-–~〜～]| [-–~〜～] )"
    high = rf"(?P<amount>{amount_pattern(language)})"
    prices = rf"{reader.leading}{low}(?:(?P=currency) ?)?{high}{reader.money_scale}?{reader.price}"
    rules = [Rule(rf"(?<![-−]){prices}", reader.money_range)]
    if language.nouns["%"].endswith("{}"):
        rules += [Rule(rf"{START}(?<![-−]){low}{high} ?%", reader.percent_range)]
    return [Stage(re.compile("[0-9] ?[-–~〜～]"), rules)]


def stages(language: Language) -> list[Stage]:
    reader = _reader(language)
    amount = rf"(?P<amount>{amount_pattern(language)})"
    single, scale = START + amount, _scale_pattern(reader.scales)
    trailing = rf"\.?(?: {language.of} | ?){reader.currency}(?!{LETTER}|[0-9]{{3}})"
    part, myriad = "[0-9](?:,?[0-9]){0,3}", any_of(reader.scales)
    parts = rf"(?P<parts>(?:{part}{myriad}{{1,2}} ?){{1,3}}{part}{myriad}{{0,2}})(?![0-9,])"
    prices = [Rule(reader.leading + parts, reader.myriads)] * (not language.spaced)
    prices += [
        Rule(rf"{reader.leading}{amount}(?:,[-–])?{reader.money_scale}?{reader.price}", reader.money),
        Rule(rf"{single}(?:,[-–])?{reader.money_scale}?{trailing}{reader.price}", reader.money),
    ]
    rate = f"(?:{units.rate_pattern(language)})?"
    rules = [
        Rule(rf"{single}(?:{scale}\.?)?[ -]?{units.pattern(language)}{rate}", reader.measure),
        Rule(rf"{single} ?(?P<sign>[%°])", reader.sign),
        Rule(rf"(?P<sign>%){single}", reader.sign),
        Rule(single + scale + STOP, reader.large),
    ]
    return [Stage(re.compile(any_of(reader.currencies)), prices), Stage(re.compile("[0-9]"), rules)]


class _Reader:
    def __init__(self, language: Language) -> None:
        self._language, self.currencies = language, currencies_of(language)
        self.scales = {form: noun for noun in language.scales.values() for form in noun.split("|")}
        self.scales |= {written.lower(): noun for written, noun in language.scales.items()}
        self._powers = _MAGNITUDES | {written: int(power) for written, power in language.magnitudes.items()}
        self.money_scale = _scale_pattern([*self.scales, *self._powers], r"|[kmb](?![-'’/²³]|\.\w)")
        self.currency = rf"(?P<currency>{any_of(self.currencies)})"
        self.price = rf"{STOP}(?:(?! ?/ ?m\b){units.rate_pattern(language)})?"
        firsts = f"[{''.join(sorted({symbol[0] for symbol in self.currencies}))}]"
        # In "5 zł 50 gr" and 5€50, the currency belongs to the number before it.
        unclaimed = "(?<![0-9])(?:(?<![0-9] )|(?=[^ 0-9]{1,4}[0-9]))"
        self.leading = rf"(?={firsts}){unclaimed}(?:{WORD_START}|(?![A-Za-z])){self.currency} ?"

    def money(self, match: Match) -> str | None:
        said = self._money(match)
        return said and units.at_rate(said, match, self._language)

    def money_range(self, match: Match) -> str | None:
        language = self._language
        low, high, said = parse(match["low"], language), read(match, language), self._money(match)
        if not (low and high and said) or low.value >= high.value:
            return None
        if low.fraction and not match["scale"]:
            first = language.money(low, self.currencies[match["currency"]])
        else:
            first = language.number(_multiplied(low, self._power(match)))
        return units.at_rate(language.between(first, said), match, language)

    def percent_range(self, match: Match) -> str | None:
        language = self._language
        low, high = parse(match["low"], language), read(match, language)
        if not (low and high) or low.value >= high.value:
            return None
        return language.nouns["%"].format(language.between(*map(language.number, (low, high))))

    def myriads(self, match: Match) -> str:
        """Money such as $1億2000万, whose currency is said after all of it."""
        language = self._language
        said = re.sub("[0-9,]+", lambda digits: language.cardinal(value_of(digits[0])), match["parts"])
        return said + language.currency(self.currencies[match["currency"]], MANY)

    def measure(self, match: Match) -> str | None:
        language = self._language
        if not units.is_unit(match, language) or not (amount := read(match, language)):
            return None
        unit = units.symbols(language)[match["unit"]]
        if match["scale"]:
            said = language.measure_of(language.join(self._scaled(amount, match), language.of), unit, MANY)
        elif language.is_adjective(match) and word_after(match):
            said = language.measure_of(language.number(amount), unit, Amount(1))
        else:
            said = language.measure(amount, unit)
        return units.at_rate(said, match, language)

    def sign(self, match: Match) -> str | None:
        language = self._language
        if not (amount := read(match, language)):
            return None
        said = language.count(amount, language.nouns[match["sign"]])
        # The reference leaves a space after these words even before punctuation, and XTTS is used to it.
        following = match.string[match.end() : match.end() + 1]
        return said + " " * (language.code not in ("ja", "zh") and following not in ("-", "'", "’"))

    def large(self, match: Match) -> str | None:
        amount, known = read(match, self._language), len(match["scale"]) > 1 or not self._language.spaced
        return self._scaled(amount, match) if amount and known else None

    def _money(self, match: Match) -> str | None:
        language = self._language
        if not (amount := read(match, language)):
            return None
        code, singular = self.currencies[match["currency"]], language.is_adjective(match)
        if power := self._power(match):
            return language.money(_multiplied(amount, power), code)
        if match["scale"]:
            noun = language.currency(code, Amount(1) if singular else MANY)
            return language.millions_of(self._scaled(amount, match), noun)
        if singular and not amount.fraction:
            return language.count(amount, language.currency(code, Amount(1)))
        return language.money(amount, code)

    def _power(self, match: Match) -> int:
        """Of ten, for a scale that is not said as a noun."""
        written = (match["scale"] or "").lower()
        return 0 if written in self.scales else self._powers.get(written, 0)

    def _scaled(self, amount: Amount, match: Match) -> str:
        written = match["scale"].lower()
        noun = self.scales[written]
        return self._language.count(amount, written if written in noun.split("|") else noun)


_reader = cache(_Reader)


def _scale_pattern(scales: Collection[str], also: str = "") -> str:
    """A lone letter must touch its number, or a currency's sign."""
    long = any_of(written for written in scales if len(written) > 1 or not written.isascii())
    return rf"(?:[ -]?(?P<scale>(?i:{long}{also})|(?:(?<![ -])|(?=.[€$]))(?i:{any_of(scales)})){WORD_END})"


def _multiplied(amount: Amount, power: int) -> Amount:
    digits = amount.fraction.ljust(power, "0")
    return amount._replace(whole=int(f"{amount.whole}{digits[:power]}"), fraction=digits[power:])
