"""Numbers as they are written, alone or with a currency or a unit."""

import re

from tritone.text.characters import LETTER
from tritone.text.languages.base import END, MANY, WORD_END, WORD_START, Amount, Language, any_of, table
from tritone.text.reading import READ, START, Match, Rule, word_after

CURRENCIES = table("""
    $, US$ = USD; € = EUR; £ = GBP; ¥ = JPY; ₹ = INR; ₽ = RUB; ₩ = KRW; ₺ = TRY; ₴ = UAH; ₪ = ILS; ₫ = VND
    ฿ = THB; ₱ = PHP; ₦ = NGN; R$ = BRL; C$, CA$ = CAD; A$, AU$ = AUD; NZ$ = NZD; HK$ = HKD; zł = PLN
    Kč = CZK
""")
_CODES = "USD EUR GBP JPY CNY INR RUB KRW BRL CAD AUD CHF PLN CZK HUF MXN SEK NOK DKK SAR AED EGP"
_UNITS = table("""
    km = kilometer; m = meter; cm = centimeter; mm = millimeter; µm, μm = micrometer; nm = nanometer
    km², km2 = square-kilometer; m², m2 = square-meter; cm², cm2 = square-centimeter; ha = hectare
    m³, m3 = cubic-meter; cm³, cm3 = cubic-centimeter; l, L = liter; dl = deciliter; cl = centiliter
    ml, mL = milliliter; kg, Kg = kilogram; g = gram; mg = milligram; µg, μg = microgram
    km/h, Km/h, kph = speed-kilometer-per-hour; m/s = speed-meter-per-second; mph = speed-mile-per-hour
    °C, ºC, ° C, °c = celsius; °F, ºF, ° F, °f = fahrenheit; h = duration-hour; min = duration-minute
    s = duration-second; ms = millisecond; µs, μs = microsecond; ns = nanosecond; Hz = frequency-hertz
    kHz = kilohertz; MHz = megahertz; GHz = gigahertz; W = power-watt; kW = kilowatt; MW = megawatt
    GW = gigawatt; kWh = energy-kilowatt-hour; V = volt; mA = milliampere; Ω = ohm; kcal = kilocalorie
    kJ = kilojoule; hPa = hectopascal; kB, KB = kilobyte; MB = megabyte; GB = gigabyte; TB = terabyte
    Mbit = megabit; Gbit = gigabit; ‰ = permille
""")
_GROUPED = {
    mark: re.compile(rf"([1-9][0-9]{{0,2}}(?:{groups}))(?:[{point}]([0-9]+))?")
    for mark, groups, point in [
        (",", r"(?:,[0-9]{3}){1,4}|(?:,[0-9]{2}){1,5},[0-9]{3}", "."),  # the second is India's way
        (".", r"(?:\.[0-9]{3}){1,4}", ","),
        (" ", r"(?:[ '’][0-9]{3}){1,4}", ".,"),
    ]
}
_STOP = r"(?:\.(?= [a-zß-ÿа-я]|,))?"  # inside a sentence, a symbol may have a full stop of its own
_PLAIN = re.compile(r"(0|[1-9][0-9]{0,14})?(?:[.,]([0-9]+))?")


def amount_pattern(language: Language) -> str:
    # Where a space does not usually group digits, "5 100" is two numbers, but "5 000" is still one.
    group = "[0-9]{3}" if language.decimal_comma else "0[0-9]{2}"
    spaced = rf"[1-9][0-9]{{0,2}}(?: {group}|['’][0-9]{{3}}){{1,4}}(?:[.,][0-9]{{1,15}})?"
    point_first = rf"(?<![^ ({READ}$£€])\.[0-9]{{1,15}}"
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
    amount = parse(match["amount"], language)
    return amount and language.in_context(amount, match)


def units_of(language: Language) -> dict[str, str]:
    return {**_UNITS, **language.units}


def unit_pattern(language: Language) -> str:
    return rf"(?P<unit>{any_of(units_of(language))})(?!{LETTER}|[0-9]|\.{LETTER}\.){_STOP}"


def rules(language: Language) -> list[Rule]:
    currencies = {code: code for code in _CODES.split()} | dict(CURRENCIES) | dict(language.currencies)
    units = units_of(language)
    scales = {written.lower(): noun for written, noun in language.scales.items()}
    # What precedes the amount may be a range's first half, whose dash has been read.
    amount = rf"(?:(?P<low>{amount_pattern(language)}){READ}{{1,3}})?(?P<amount>{amount_pattern(language)})"
    single = rf"{START}(?P<amount>{amount_pattern(language)})"
    long_scales = any_of(written for written in scales if len(written) > 1 or not written.isascii())
    scale = rf"(?: ?(?P<scale>(?i:{long_scales})|(?:(?<! )|(?=.[€$]))(?i:{any_of(scales)})){WORD_END})"
    firsts = f"[{''.join(sorted({symbol[0] for symbol in currencies}))}]"
    currency = rf"(?P<currency>{any_of(currencies)})"

    def scaled(amount: Amount, match: Match) -> str:
        return language.count(amount, scales[match["scale"].lower()])

    def money(match: Match) -> str | None:
        if not (amount := read(match, language)):
            return None
        code, low = currencies[match["currency"]], match.groupdict().get("low")
        singular = language.is_adjective(match)
        if match["scale"]:
            noun = language.currency(code, Amount(1) if singular else MANY)
            said = language.millions_of(scaled(amount, match), noun)
        elif singular and not amount.fraction:
            said = language.count(amount, language.currency(code, Amount(1)))
        else:
            said = language.money(amount, code)
        if low and (first := parse(low, language)) and "to" in language.words:
            return language.join(language.number(first), language.words["to"], said)
        return None if low else said

    def measure(match: Match) -> str | None:
        unit = match["unit"]
        # A lone letter may be a word, or the start of one.
        following = match.string[match.end() : match.end() + 1]
        doubtful = following in ("'", "’", "-") or (language.code, unit) == ("cs", "s")
        if not (amount := read(match, language)) or (len(unit) == 1 and doubtful):
            return None
        if match["scale"]:
            return language.measure_of(language.join(scaled(amount, match), language.of), units[unit], MANY)
        if language.is_adjective(match) and word_after(match):
            return language.measure_of(language.number(amount), units[unit], Amount(1))
        return language.measure(amount, units[unit])

    def sign(match: Match) -> str | None:
        if not (amount := read(match, language)):
            return None
        said = language.count(amount, language.nouns[match["sign"]])
        # The reference leaves a space after these words even before punctuation, and XTTS is used to it.
        following = match.string[match.end() : match.end() + 1]
        return said + " " * (language.code not in ("ja", "zh") and following not in ("-", "'", "’"))

    def large(match: Match) -> str | None:
        amount = read(match, language)
        return scaled(amount, match) if amount and (len(match["scale"]) > 1 or not language.spaced) else None

    return [
        Rule(rf"(?={firsts})(?:{WORD_START}|(?![A-Za-z])){currency} ?{amount}(?:,-)?{scale}?{_STOP}", money),
        Rule(rf"{single}(?:,-)?{scale}?\.?(?: {language.of} | ?){currency}(?!{LETTER}|[0-9]){_STOP}", money),
        Rule(rf"{single}(?:{scale}\.?)?[ -]?{unit_pattern(language)}", measure),
        Rule(rf"{single} ?(?P<sign>[%°])", sign),
        Rule(rf"(?P<sign>%){single}", sign),
        Rule(single + scale + _STOP, large),
    ]
