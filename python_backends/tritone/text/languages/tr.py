"""Turkish."""

import re

from tritone.text.languages.base import Language
from tritone.text.languages.notation import ANY_ROMAN, ROMAN, WHOLE, Amount, table, value_of, word_set
from tritone.text.reading import START, Match, Rule, word_after

_DURING = table("""
    second = saniyede; minute = dakikada; hour = saatte; day = günde; week = haftada; month = ayda
    year = yılda
""")


class Turkish(Language):
    code = "tr"
    dotless = True
    words = table("""
        point = virgül; minus = eksi; plus = artı; equals = eşittir; times = çarpı; divided = bölü
        less = küçüktür; more = büyüktür; about = yaklaşık; dot = nokta; slash = bölü; dash = tire
        underscore = alt çizgi; number = numara; & = ve; @ = at; # = diyez; § = madde; or = veya; with = tam
        ^ = üzeri {}; √ = karekök; ∛ = küpkök; ≠ = eşit değildir; ∞ = sonsuz; π = pi; per = bölü
    """)
    nouns = table("""
        % = yüzde {}; ° = derece; TRY = lira; USD = dolar; EUR = avro; GBP = sterlin; TRY/100 = kuruş
        USD/100, EUR/100 = sent; GBP/100 = peni
    """)
    and_cents = " "
    scales = table("bin = bin; milyon = milyon; milyar = milyar")
    units = table("""
        km/sa, km/s = speed-kilometer-per-hour; dk = duration-minute; sn = duration-second; gr = gram
        lt = liter; sa = duration-hour; kr, krş = TRY/100
    """)
    currencies = table("TL = TRY")
    titles = table("""
        dr. = doktor; prof. = profesör; doç. = doçent; Av. = avukat; Sn. = sayın; byk. = büyük; örn. = örneğin
        Cad. = caddesi; Sok. = sokağı; Mah. = mahallesi; bkz. = bakınız; M.Ö. = milattan önce
        M.S. = milattan sonra
    """)
    abbreviations = table("vb. = ve benzeri; vs. = vesaire")
    labels = table("no., no: = numara; s. = sayfa; tel. = telefon")
    per_form = "{1} başına {0}"
    periods = table("""
        saniye = duration-second; dakika = duration-minute; saat = duration-hour; gün = duration-day
        hafta = duration-week; ay = duration-month; yıl = duration-year
    """)
    before_names = word_set("Av. Sn.")
    chapters = word_set("bölüm cilt")
    sections = word_set("ek kısım madde perde sezon tablo")
    before_code = "kod|kodu|şifre"
    before_time = "saat"
    month_words = word_set("ara eki haz kas mar")

    def early_rules(self) -> list[Rule]:
        return [
            Rule(
                rf"{START}({WHOLE})(?:\.(?= [^\W\d_]|,|[-–][0-9]{{1,4}}\.)|['’]?[ıiuü]?nc[ıiuü])",
                self._ordinal,
            ),
        ]

    def numeral_rules(self) -> list[Rule]:
        return [
            Rule(
                rf"(?<![\w.])({ROMAN}|{ANY_ROMAN}(?=\. (?i:bölüm)))\.(?= [^\W\d_])",
                lambda match: self.ordinal(value_of(match[1])),
            )
        ]

    def decimals(self, digits: str) -> str:
        return self.as_one_number(digits)

    def unit_form(self, amount: Amount, unit: str) -> str:
        form = super().unit_form(amount, unit).replace("/saniye²", " bölü saniye kare")
        return re.sub("(.*)/saniye", r"saniyede \1", re.sub("(.*)/saat", r"saatte \1", form))

    def per(self, said: str, unit: str, count: int = 1) -> str:
        during = _DURING.get(unit.removeprefix("duration-"))
        return self.join(during, said) if during and count == 1 else super().per(said, unit, count)

    def is_fraction(self, above: int, below: int, match: Match) -> bool:
        return True

    def exact_time(self, hour: int, minute: int, second: int, match: Match) -> str:
        return self.join(*self.time_parts(hour, minute, second))

    def fraction(self, above: int, below: int) -> str:
        return f"{self.cardinal(above)} bölü {self.cardinal(below)}"

    def clock(self, hour: int, minute: int, match: Match) -> str:
        return self.join(
            self.cardinal(hour), "sıfır" * (0 < minute < 10), self.cardinal(minute) if minute else ""
        )

    def _ordinal(self, match: Match) -> str | None:
        """A sentence seldom ends in a number, but a list's items begin with one, and a year may end it."""
        first = match.start() == 0 or match.string[match.start() - 1] == "\n"
        listed = first and match.string.endswith("\n")
        doubtful = (
            match[0].endswith(".") and word_after(match)[:1].isupper() and (listed or len(match[1]) == 4)
        )
        return None if doubtful else self.ordinal(value_of(match[1]))


LANGUAGE = Turkish()
