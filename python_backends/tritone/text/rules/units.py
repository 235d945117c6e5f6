"""The symbols of units, and the units that only their neighbours show to be one."""

import re
from functools import cache

from tritone.text.characters import LETTER
from tritone.text.languages.base import Language
from tritone.text.languages.notation import WORD_END, Amount, any_of, table, text_after, text_before, word_set
from tritone.text.reading import READ, START, Match, Rule, Stage, word_after, word_before

# Their CLDR names. A slash makes a rate of two.
_UNITS = table("""
    km = kilometer; m = meter; dm = decimeter; cm = centimeter; mm = millimeter; µm, μm = micrometer
    nm = nanometer; km², km2 = square-kilometer; m², m2 = square-meter; cm², cm2 = square-centimeter
    ha = hectare; km³, km3 = cubic-kilometer; m³, m3 = cubic-meter; cm³, cm3, cc = cubic-centimeter
    l, L = liter; hl = hectoliter; dl, dL = deciliter; cl = centiliter; ml, mL = milliliter; kg, Kg = kilogram
    g = gram; mg = milligram; µg, μg, mcg = microgram; mol = concentr-mole
    ft = length-foot; yd = length-yard; lb, lbs = mass-pound; oz = mass-ounce; gal = volume-gallon; qt = quart
    ft² = square-foot; mi² = square-mile; km/h, Km/h, km/hr, kph, kmh = speed-kilometer-per-hour
    m/s = speed-meter-per-second; m/s², m/s2 = meter-per-square-second; mph, mi/h, mi/hr = speed-mile-per-hour
    °C, ºC, ° C, °c = celsius; °F, ºF, ° F, °f = fahrenheit; °K = kelvin; h, hr = duration-hour
    min = duration-minute; s, sec = duration-second; ms = millisecond; µs, μs = microsecond; ns = nanosecond
    yr = duration-year; Hz = frequency-hertz; kHz = kilohertz; MHz = megahertz; GHz = gigahertz
    W = power-watt; mW = milliwatt; kW = kilowatt; MW = megawatt; GW = gigawatt; kWh = energy-kilowatt-hour
    V = volt; mA = milliampere; Ω = ohm; kcal = kilocalorie; kJ = kilojoule; hPa = hectopascal
    Pa = pressure-pascal; atm = atmosphere; cal = energy-calorie; PB = petabyte; in² = square-inch
    yd² = square-yard; ft³ = cubic-foot; in³ = cubic-inch; yd³ = cubic-yard
    kPa = kilopascal; MPa = megapascal; mbar = millibar; mmHg = millimeter-ofhg; kB, KB = kilobyte
    MB = megabyte; GB = gigabyte; TB = terabyte; kbit = kilobit; Mbit, Mb = megabit; Gbit, Gb = gigabit
    kbps, Kbps = kilobit/duration-second; Mbps, mbps = megabit/duration-second
    Gbps, gbps = gigabit/duration-second; rpm = angle-revolution/duration-minute; ‰ = permille
""")
_PERIODS = table(
    "d = duration-day; wk = duration-week; mo, mth = duration-month; y = duration-year; t = tonne"
)
_WORDS = word_set("ha gal mi min mol ms sec cc m2 m3")  # these are units only after digits
_DURATIONS = table("d = duration-day; hrs = duration-hour; m, mins = duration-minute; secs = duration-second")
_FALLING = ("duration-day", "duration-hour", "duration-minute", "duration-second")
_DEGREES = re.compile(r"[0-9] ?[°º] ?(?P<minutes>[0-9]{1,2} ?['’′] ?)?$")
_COUNTING = re.compile(rf"[0-9{READ}](?: ?[^\s/]{{1,16}}){{0,2}} ?$")
# Inside a sentence, a symbol may have a full stop of its own. So it may before a smaller unit.
STOP = r"(?:\.(?= [a-zß-ÿа-я]|[,/]| [0-9]{1,2} ?(?:коп|к|мин|сек|min|gr|hal|oz|in)\b))?"


@cache
def symbols(language: Language) -> dict[str, str]:
    return {**_UNITS, **language.units}


@cache
def divisors(language: Language) -> dict[str, str]:
    """What may follow a slash."""
    simple = {symbol: unit for symbol, unit in symbols(language).items() if "/" not in symbol + unit}
    return {**simple, **_PERIODS, **language.periods}


def pattern(language: Language) -> str:
    return rf"(?P<unit>{any_of(symbols(language))})(?!{LETTER}|[0-9]|\.{LETTER}\.){STOP}"


def rate_pattern(language: Language) -> str:
    divisor = any_of(divisors(language))
    return rf" ?/ ?(?P<hundred>100 ?)?(?P<per>{divisor})(?!{LETTER}|[0-9'’]){STOP}"


def at_rate(said: str, match: Match, language: Language) -> str:
    if not match["per"]:
        return said
    return language.per(said, divisors(language)[match["per"]], 100 if match["hundred"] else 1)


def is_unit(match: Match, language: Language) -> bool:
    """A lone letter may be a word, the start of one, or part of a name such as B-52s or figure 3g."""
    symbol, following = match["unit"], word_after(match)
    if symbol in language.unit_words and following not in ("", language.of):
        return False
    if len(symbol) > 1 or not symbol.isalpha():
        return True
    named = re.search(r"[A-Za-wyz]$|[A-Z]-$", text_before(match, 2)) or language.is_numbered(match)
    return not named and text_after(match, 1) not in ("'", "’", "-") and language.is_unit(symbol, match)


def compound_stages(language: Language) -> list[Stage]:
    """Durations such as 3h 20m, and angles such as 48° 51' 24" north."""
    known = {**symbols(language), **_DURATIONS, **language.durations}
    ranks = {symbol: _FALLING.index(unit) for symbol, unit in known.items() if unit in _FALLING}
    part = f"({any_of(ranks)})"
    earlier = re.compile(rf"[0-9] ?{part}\.?,? ?$")
    later = re.compile(rf",? ?[0-9]{{1,2}} ?{part}{WORD_END}")

    def duration(match: Match) -> str | None:
        rank = ranks[match[2]]
        before, after = earlier.search(text_before(match, 10)), later.match(text_after(match, 12))
        follows = before and ranks[before[1]] == rank - 1
        leads = after and ranks[after[1]] == rank + 1 and not match[0].endswith(" m")
        if not (follows or leads):
            return None
        return language.measure(Amount(int(match[1])), _FALLING[rank]) + "." * bool(match[3] and not leads)

    def angle(match: Match) -> str | None:
        degrees = _DEGREES.search(text_before(match, 12))
        if not degrees:
            return None
        seconds = degrees["minutes"] or match[3] not in "'’′"
        unit = "arc-second" if seconds else "arc-minute"
        unit = unit if unit in language.nouns else unit.replace("arc", "duration")
        return language.measure(Amount(int(match[1]), match[2] or ""), unit)

    angles = [
        Rule(r"""(?:(?<=[0-9][°′″'"’”])|(?<=[0-9][°′″'"’”] ))[NSEW]\b""", lambda m: _bearing(m, language)),
        Rule(rf"""{START}([0-9]{{1,2}})(?:[.,]([0-9]{{1,6}}))? ?(′′|''|[″"”′'’])""", angle),
    ]
    return [
        Stage(
            re.compile(rf"[0-9] ?{part}\.?,? ?[0-9]"),
            [
                Rule(
                    rf"{START}([0-9]{{1,3}}) ?{part}{WORD_END}(?:\.(?= [a-zß-ÿа-я])|(\.)(?= [0-9]))?",
                    duration,
                )
            ],
        ),
        Stage(re.compile("[°º]"), angles),
    ]


def wordy_stages(language: Language) -> list[Stage]:
    """Units that follow a word or a bare number: "twelve ft.", "words/min", "12/kg"."""
    known = symbols(language)

    def rate(match: Match) -> str | None:
        counted = _COUNTING.search(text_before(match, 40))
        certain = len(match["per"]) > 2 and len(word_before(match)) > 2 and not match["per"].isalpha()
        if match["per"] == "m" or not (counted or certain):  # "m" may be a month, a minute or a meter
            return None
        return " " * language.spaced + at_rate("", match, language).strip()

    def after_word(match: Match) -> str | None:
        number = language.number_words.get(language.lowered(word_before(match)))
        if number is None and match["unit"].replace(" ", "").replace(".", "").isalpha():
            return None
        each = word_before(match) in (language.words.get("per"), "a", "each")
        return language.measure_of("", known[match["unit"]], Amount(number or (1 if each else 1000))).strip()

    long = any_of(
        symbol for symbol in known if len(symbol) > 1 and symbol not in _WORDS and symbol[0].isalpha()
    )
    alone = rf"(?<=[^\W\d] )(?P<unit>{long})(?![\w'’/-]){STOP}"
    return [
        Stage(re.compile("/"), [Rule(rate_pattern(language), rate)]),
        Stage(re.compile(rf" {long}\b"), [Rule(alone, after_word)]),
    ]


def _bearing(match: Match, language: Language) -> str | None:
    return language.words.get(match[0]) if re.search("[°º]", text_before(match, 20)) else None
